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

resource "google_cloudfunctions2_function" "this" {
  for_each = local.functions

  project  = var.project
  location = var.region
  name     = local.function_names[each.key]
  labels   = local.labels

  build_config {
    runtime           = "go126"
    entry_point       = each.value.entry_point
    service_account   = local.account_name["build"]
    docker_repository = google_artifact_registry_repository.functions.id
    # Leaves out Cloud Storage's gRPC transport and gRPC's debug pages, which nearly double the program and slow its start.
    environment_variables = { GOFLAGS = "-tags=disable_grpc_modules,grpcnotrace" }

    source {
      storage_source {
        bucket = google_storage_bucket_object.source.bucket
        object = google_storage_bucket_object.source.name
      }
    }
  }

  service_config {
    service_account_email = local.email[each.key]
    ingress_settings      = "ALLOW_INTERNAL_ONLY"
    # Longer than WatchGKE's window, and shorter than the ack deadline.
    timeout_seconds                  = 570
    available_cpu                    = "1"
    available_memory                 = "1Gi"
    max_instance_request_concurrency = 32
    max_instance_count               = var.max_instances

    environment_variables = {
      CHUTE_PROJECT          = var.project
      CHUTE_INSTALLATION     = local.installation
      CHUTE_INBOX            = local.inbox
      CHUTE_CONFIG           = "/etc/chute/chute.yaml"
      CHUTE_WORKLOAD_ACCOUNT = local.email["workload"]
      # A small heap is otherwise collected several times during a cold start. The watcher's is large.
      GOGC       = each.key == "wake" ? "100" : "400"
      GOMEMLIMIT = "800MiB"
    }

    secret_volumes {
      mount_path = "/etc/chute"
      project_id = data.google_project.this.number
      secret     = google_secret_manager_secret.config.secret_id

      versions {
        path    = "chute.yaml"
        version = google_secret_manager_secret_version.config.version
      }
    }
  }

  # The indexes take minutes to build, which also lets the grants take effect.
  depends_on = [
    google_firestore_index.this,
    google_firestore_field.this,
    google_artifact_registry_repository_iam_member.build,
    google_project_iam_member.build_source,
    google_project_iam_member.this,
    google_project_iam_member.database,
    google_pubsub_topic_iam_member.publisher,
    google_secret_manager_secret_iam_member.config,
    google_service_account_iam_member.run_as,
    google_storage_bucket_iam_member.this,
  ]
}

# A binding, so that each apply removes any other invoker.
resource "google_cloud_run_service_iam_binding" "invoker" {
  for_each = local.functions

  project  = var.project
  location = var.region
  service  = google_cloudfunctions2_function.this[each.key].name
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
    uri         = "${google_cloudfunctions2_function.this["sweep"].service_config[0].uri}/"

    oidc_token {
      service_account_email = local.email["invoker"]
      audience              = google_cloudfunctions2_function.this["sweep"].service_config[0].uri
    }
  }

  depends_on = [google_cloud_run_service_iam_binding.invoker]
}
