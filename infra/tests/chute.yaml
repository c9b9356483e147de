installation: lab
targets:
  - name: batch-us
    batch: {region: us-central1}
  - name: batch-own-account
    batch: {region: europe-west4, serviceAccount: pipeline@acme-data.iam.gserviceaccount.com}
  - name: gke-main
    gke: {cluster: projects/acme-gke/locations/us-central1/clusters/main, namespace: jobs, serviceAccount: chute-jobs}
    whenFull: next
secrets:
  hugging-face: {batch: projects/acme-data/secrets/hf/versions/latest, gke: hf/token}
  only-on-gke: {gke: other/token}
rules:
  - name: in-the-inbox
    match: "*.txt"
    job: {image: alpine}
  - name: elsewhere
    bucket: acme-photos
    match: "**/*.jpg"
    job: {image: alpine}
schedules:
  - name: nightly
    cron: "0 2 * * *"
    timeZone: Europe/Berlin
    job: {image: alpine, env: {DAY: "{{schedule.date}}"}}
