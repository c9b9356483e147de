# The claims of docs/security.md. They are asserted on resources, so they hold however the tables are written.
mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "1234" }
  }
  mock_data "google_storage_project_service_account" {
    defaults = { member = "serviceAccount:service-1234@gs-project-accounts.iam.gserviceaccount.com" }
  }
}

variables {
  project          = "acme-prod"
  config           = file("tests/chute.yaml")
  source_archive   = "tests/chute.yaml"
  readable_buckets = ["acme-reference"]
  writable_buckets = ["acme-out"]
  subscribers      = { billing = { members = ["group:billing@example.com"] } }
  access = {
    viewers    = ["group:viewers@example.com"]
    submitters = ["group:submitters@example.com"]
    operators  = ["group:operators@example.com"]
  }
}

run "least_privilege" {
  assert {
    condition     = length(distinct([for f in local.deployed : f.service_config[0].service_account_email])) == 5
    error_message = "Each function must have an account of its own."
  }
  assert {
    condition = toset([for grant in google_project_iam_member.this : grant.role]) == toset([
      "roles/artifactregistry.reader", "roles/batch.agentReporter", "roles/batch.jobsEditor", "roles/batch.jobsViewer",
      "roles/logging.logWriter", "roles/logging.viewer", "roles/pubsub.viewer",
    ])
    error_message = "The roles on the whole project have changed."
  }
  assert {
    condition     = alltrue([for grant in google_project_iam_member.database : grant.condition[0].expression == "resource.name == \"projects/acme-prod/databases/lab-jobs\""])
    error_message = "A grant on Firestore must be for this installation's database alone."
  }
  assert {
    condition = toset([for grant in google_project_iam_member.database : grant.member if grant.role != "roles/datastore.viewer"]) == toset([
      for f in local.deployed : "serviceAccount:${f.service_config[0].service_account_email}"
    ])
    error_message = "Only the functions may write records."
  }
  assert {
    condition = toset([for grant in google_pubsub_topic_iam_member.publisher : grant.member if grant.topic == "lab-completions"]) == toset([
      for f in local.deployed : "serviceAccount:${f.service_config[0].service_account_email}"
    ])
    error_message = "Only the functions may publish completions."
  }
  assert {
    condition     = toset([for grant in google_pubsub_topic_iam_member.publisher : grant.member if grant.topic == "lab-requests"]) == toset(["group:submitters@example.com", "group:operators@example.com"])
    error_message = "Only submitters and operators may publish requests."
  }
  assert {
    condition     = google_pubsub_topic_iam_binding.uploads.members == toset(["serviceAccount:service-1234@gs-project-accounts.iam.gserviceaccount.com", "group:operators@example.com"])
    error_message = "Only Cloud Storage and operators may announce uploads."
  }
  assert {
    condition     = [for grant in google_secret_manager_secret_iam_member.workload : "${grant.member} ${grant.project}/${grant.secret_id}"] == ["serviceAccount:${output.workload_account} acme-data/hf"]
    error_message = "Only jobs may read the jobs' secrets."
  }
  assert {
    condition     = toset([for grant in google_service_account_iam_member.run_as : basename(grant.service_account_id)]) == toset([output.workload_account, "pipeline@acme-data.iam.gserviceaccount.com"])
    error_message = "The functions may act only as the accounts that jobs run as."
  }
  assert {
    condition = alltrue([
      for name in ["requests", "uploads"] :
      toset([for grant in google_storage_bucket_iam_member.this : grant.bucket if grant.role == "roles/storage.objectViewer" && startswith(grant.member, "serviceAccount:lab-${name}@")]) ==
      toset(["acme-prod-lab-inbox", "acme-prod-lab-results", "acme-out", "acme-photos", "acme-reference"])
    ])
    error_message = "The functions that take requests must read and list the jobs' buckets, where a pipeline's sheet or files are."
  }

  # Jobs are confined.
  assert {
    condition     = !anytrue([for grant in google_project_iam_member.database : can(regex("lab-workload@|pipeline@", grant.member))])
    error_message = "A job must not reach Firestore."
  }
  assert {
    condition     = toset([for grant in google_pubsub_topic_iam_member.publisher : grant.topic if can(regex("lab-workload@|pipeline@", grant.member))]) == toset(["lab-batch"])
    error_message = "A job may publish only Batch's notifications."
  }
  assert {
    condition = toset([for grant in google_project_iam_member.this : grant.role if can(regex("lab-workload@|pipeline@", grant.member))]) == toset([
      "roles/artifactregistry.reader", "roles/batch.agentReporter", "roles/logging.logWriter",
    ])
    error_message = "A job has a new role on the project."
  }
  assert {
    condition = { for grant in google_storage_bucket_iam_member.this : grant.bucket => grant.role if grant.member == "serviceAccount:${output.workload_account}" } == {
      acme-prod-lab-inbox   = "roles/storage.objectUser"
      acme-prod-lab-results = "roles/storage.objectUser"
      acme-out              = "roles/storage.objectUser"
      acme-photos           = "roles/storage.objectViewer"
      acme-reference        = "roles/storage.objectViewer"
    }
    error_message = "A job may use only the buckets that were named, and not the functions' source."
  }

  # Viewers only read.
  assert {
    condition = toset([
      for grant in concat(values(google_project_iam_member.this), values(google_project_iam_member.database)) : grant.role if grant.member == "group:viewers@example.com"
    ]) == toset(["roles/datastore.viewer"])
    error_message = "A viewer has more than the records."
  }
  assert {
    condition     = [for grant in google_storage_bucket_iam_member.this : "${grant.role} ${grant.bucket}" if grant.member == "group:viewers@example.com"] == ["roles/storage.objectViewer acme-prod-lab-results"]
    error_message = "A viewer has more than the results."
  }
  assert {
    condition     = !anytrue([for grant in google_pubsub_topic_iam_member.publisher : grant.member == "group:viewers@example.com"])
    error_message = "A viewer can publish."
  }

  # Nothing is public.
  assert {
    condition     = length(google_cloud_run_service_iam_binding.invoker) == 5 && alltrue([for binding in google_cloud_run_service_iam_binding.invoker : binding.members == toset(["serviceAccount:lab-invoker@acme-prod.iam.gserviceaccount.com"])])
    error_message = "Only the invoker account may call a function."
  }
  assert {
    condition     = alltrue([for f in local.deployed : f.service_config[0].ingress_settings == "ALLOW_INTERNAL_ONLY"])
    error_message = "A function can be reached from the internet."
  }
  assert {
    condition     = alltrue([for s in google_pubsub_subscription.push : s.push_config[0].oidc_token[0].service_account_email == "lab-invoker@acme-prod.iam.gserviceaccount.com"])
    error_message = "Each push must be authenticated."
  }
  assert {
    condition     = google_cloud_scheduler_job.sweep.http_target[0].oidc_token[0].service_account_email == "lab-invoker@acme-prod.iam.gserviceaccount.com"
    error_message = "The scheduler must be authenticated."
  }
  assert {
    condition     = alltrue([for bucket in google_storage_bucket.this : bucket.uniform_bucket_level_access && bucket.public_access_prevention == "enforced"])
    error_message = "A bucket could be made public."
  }
}

run "jobs_can_be_kept_from_submitting" {
  command = plan
  variables {
    jobs_write_inbox = false
  }
  assert {
    condition     = [for grant in google_storage_bucket_iam_member.this : grant.role if grant.member == "serviceAccount:${output.workload_account}" && grant.bucket == output.buckets.inbox] == ["roles/storage.objectViewer"]
    error_message = "A job can still write to the inbox."
  }
  assert {
    condition     = alltrue([for f in local.deployed : f.service_config[0].environment_variables["CHUTE_SMOKE_BUCKET"] == output.buckets.results])
    error_message = "The doctor's job must write where jobs may."
  }
}

run "batchs_own_demands_are_met_on_single_resources" {
  command = plan
  variables {
    instance_templates = ["tested"]
  }
  assert {
    condition = toset([for grant in google_pubsub_topic_iam_member.batch_notifications : "${grant.member} ${grant.role} ${grant.topic}"]) == toset([
      for email in output.function_accounts : "serviceAccount:${email} roles/pubsub.editor lab-batch"
    ])
    error_message = "The functions must edit Batch's topic, and no other."
  }
  assert {
    condition = toset([for grant in google_compute_instance_template_iam_member.this : "${grant.member} ${grant.role} ${grant.name}"]) == toset([
      for email in output.function_accounts : "serviceAccount:${email} roles/compute.viewer tested"
    ])
    error_message = "The functions must see the templates that were named, and no other."
  }
}

run "public_access_is_refused" {
  command = plan
  variables {
    access      = { viewers = ["allAuthenticatedUsers"] }
    subscribers = { world = { members = ["allUsers"] } }
  }
  expect_failures = [var.access, var.subscribers]
}
