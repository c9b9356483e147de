mock_provider "google" {
  mock_data "google_storage_project_service_account" {
    defaults = { member = "serviceAccount:service-1234@gs-project-accounts.iam.gserviceaccount.com" }
  }
}

variables {
  project        = "acme-prod"
  config         = file("tests/chute.yaml")
  source_archive = "tests/package/functions.zip"
  access = {
    viewers    = ["group:viewers@example.com"]
    submitters = ["group:submitters@example.com"]
    operators  = ["group:operators@example.com"]
  }
}

run "each_may_create_only_in_its_own_folders" {
  command = plan
  assert {
    condition = toset([
      for grant in google_storage_bucket_iam_member.work :
      join(" ", concat([regex(":([^@]+)@", grant.member)[0], trimprefix(grant.role, "roles/storage.")], flatten([
        for condition in grant.condition : regexall("startsWith\\(\"projects/_/buckets/acme-prod-lab-work/objects/([a-z]+/)\"\\)", condition.expression)
      ])))
      ]) == toset(flatten([
        [for name in ["requests", "uploads", "batch", "wake", "sweep"] : ["lab-${name} objectViewer", "lab-${name} objectCreator manifests/"]],
        [for name in ["lab-workload", "pipeline"] : ["${name} objectViewer", "${name} objectCreator reports/ results/"]],
        ["submitters objectCreator code/ tables/", "operators objectCreator code/ tables/", "operators objectViewer reports/"],
        ["submitters objectViewer results/", "operators objectViewer results/"],
    ]))
    error_message = "The grants on the work bucket have changed."
  }
  assert {
    condition     = google_storage_bucket.work.uniform_bucket_level_access && google_storage_bucket.work.public_access_prevention == "enforced"
    error_message = "The work bucket could be made public."
  }
}

run "the_people_who_read_logs_read_those_of_packs_too" {
  command = plan
  assert {
    condition = toset([
      for grant in google_storage_bucket_iam_member.work : grant.member
      if startswith(grant.member, "group:") && grant.role == "roles/storage.objectViewer" &&
      alltrue([for condition in grant.condition : can(regex("/objects/reports/(logs/)?\"", condition.expression))])
      ]) == toset([
      for grant in google_project_iam_member.this : grant.member
      if startswith(grant.member, "group:") && grant.role == "roles/logging.viewer"
    ])
    error_message = "Those who may read the project's logs, and no other people, must be able to read reports/logs/."
  }
}

run "the_agent_is_uploaded_and_stays" {
  command = plan
  assert {
    condition = alltrue([for arch in ["amd64", "arm64"] : alltrue([
      google_storage_bucket_object.agent[arch].name == "agent/${filesha256("tests/package/chute-agent-linux-${arch}")}",
      google_storage_bucket_object.agent[arch].deletion_policy == "ABANDON",
      local.deployed["requests"].service_config[0].environment_variables["CHUTE_AGENT_${upper(arch)}"] == google_storage_bucket_object.agent[arch].name,
    ])])
    error_message = "The functions must know each program by its digest, and a later deployment must not delete it."
  }
  assert {
    condition     = toset(one(one(google_storage_bucket.work.lifecycle_rule).condition).matches_prefix) == toset(["code/", "manifests/", "reports/", "results/", "tables/"])
    error_message = "Everything but the agent must expire."
  }
}

run "an_archive_alone_still_deploys" {
  command = plan
  variables {
    source_archive = "tests/chute.yaml"
  }
  assert {
    condition     = length(google_storage_bucket_object.agent) == 0 && local.deployed["requests"].service_config[0].environment_variables["CHUTE_AGENT_AMD64"] == ""
    error_message = "The functions must not name an agent that was not uploaded."
  }
}

run "objects_outlast_the_default_retention" {
  command = plan
  assert {
    condition     = one(google_storage_bucket.work.lifecycle_rule[0].condition).age == 90
    error_message = "Objects must last for 30 days and 60 more."
  }
}

run "objects_outlast_a_longer_retention" {
  command = plan
  variables {
    config = "${file("tests/chute.yaml")}\nretention: 12w6d1h30m\n"
  }
  assert {
    condition     = one(google_storage_bucket.work.lifecycle_rule[0].condition).age == 151
    error_message = "Objects must last for the retention, rounded up to days, and 60 more."
  }
}
