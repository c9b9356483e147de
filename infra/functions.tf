locals {
  # By the topic that is pushed to each.
  functions = {
    requests = { name = "on-request", entry_point = "OnRequest" }
    uploads  = { name = "on-upload", entry_point = "OnUpload" }
    batch    = { name = "watch-batch", entry_point = "WatchBatch" }
    wake     = { name = "watch-gke", entry_point = "WatchGKE" }
    sweep    = { name = "sweep", entry_point = "Sweep" }
  }
  function_names = { for topic, function in local.functions : topic => "${local.installation}-${function.name}" }
}

resource "google_storage_bucket_object" "source" {
  bucket = google_storage_bucket.this["source"].name
  # A new name is what makes the functions build again.
  name   = "functions-${filesha256(var.source_archive)}.zip"
  source = var.source_archive

  lifecycle {
    create_before_destroy = true
  }
}

resource "google_artifact_registry_repository" "functions" {
  project       = var.project
  location      = var.region
  repository_id = "${local.installation}-functions"
  format        = "DOCKER"
  labels        = local.labels
  depends_on    = [google_project_service.api]
}

# The configuration is no secret, but this is the one way to mount a file in a function.
resource "google_secret_manager_secret" "config" {
  project   = var.project
  secret_id = "${local.installation}-config"
  labels    = local.labels

  replication {
    user_managed {
      replicas {
        location = var.region
      }
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_secret_manager_secret_version" "config" {
  secret      = google_secret_manager_secret.config.id
  secret_data = var.config
  # If a roll-out fails, the revision that still serves must be able to start.
  deletion_policy = "ABANDON"
}

locals {
  function_inputs = {
    for topic, function in local.functions :
    topic => { name = local.function_names[topic], entry_point = function.entry_point, account = local.email[topic], secrets = topic == "sweep" ? local.notify_secrets : toset([]) }
  }

  function_common = {
    project       = var.project
    region        = var.region
    labels        = local.labels
    max_instances = var.max_instances
    environment = {
      CHUTE_PROJECT          = var.project
      CHUTE_INSTALLATION     = local.installation
      CHUTE_INBOX            = local.inbox
      CHUTE_SMOKE_BUCKET     = contains(local.writable_buckets, local.inbox) ? local.inbox : local.results
      CHUTE_WORKLOAD_ACCOUNT = local.email["workload"]
      CHUTE_WORK_BUCKET      = local.work
      CHUTE_AGENT_AMD64      = lookup(local.agent_objects, "amd64", "")
      CHUTE_AGENT_ARM64      = lookup(local.agent_objects, "arm64", "")
    }
    build = {
      account    = local.account_name["build"]
      repository = google_artifact_registry_repository.functions.id
      bucket     = google_storage_bucket_object.source.bucket
      object     = google_storage_bucket_object.source.name
    }
    config = {
      project_number = data.google_project.this.number
      secret         = google_secret_manager_secret.config.secret_id
      version        = google_secret_manager_secret_version.config.version
    }
  }

  deployed = merge(module.first_function.functions, module.other_functions.functions)
}

# A region's first function makes Google's bucket gcf-v2-sources-*. Others that start with it would fail with a 409.
module "first_function" {
  source = "./functions"

  functions = { requests = local.function_inputs["requests"] }
  common    = local.function_common

  # The indexes and the TTL policies take minutes, which also lets the grants take effect.
  depends_on = [
    google_firestore_index.this,
    google_firestore_field.this,
    google_artifact_registry_repository_iam_member.build,
    google_project_iam_member.build_source,
    google_project_iam_member.this,
    google_project_iam_member.database,
    google_pubsub_topic_iam_member.publisher,
    google_secret_manager_secret_iam_member.config,
    google_secret_manager_secret_iam_member.notify,
    google_service_account_iam_member.run_as,
    google_storage_bucket_iam_member.this,
    google_storage_bucket_iam_member.work,
    google_storage_bucket_object.agent,
    google_pubsub_topic_iam_member.batch_notifications,
    google_compute_instance_template_iam_member.this,
  ]
}

module "other_functions" {
  source = "./functions"

  functions  = { for topic, function in local.function_inputs : topic => function if topic != "requests" }
  common     = local.function_common
  depends_on = [module.first_function]
}

# A binding, so that each apply removes any other invoker.
resource "google_cloud_run_service_iam_binding" "invoker" {
  for_each = local.functions

  project  = var.project
  location = var.region
  service  = local.deployed[each.key].name
  role     = "roles/run.invoker"
  members  = [local.member["invoker"]]
}

resource "google_cloud_scheduler_job" "sweep" {
  project  = var.project
  region   = var.region
  name     = local.function_names["sweep"]
  schedule = "* * * * *"
  # A pass ends itself sooner. Runs never overlap, so a call that hangs would suspend every timer until this.
  attempt_deadline = "60s"

  http_target {
    http_method = "POST"
    uri         = "${local.deployed["sweep"].service_config[0].uri}/"

    oidc_token {
      service_account_email = local.email["invoker"]
      audience              = local.deployed["sweep"].service_config[0].uri
    }
  }

  depends_on = [google_cloud_run_service_iam_binding.invoker]
}
