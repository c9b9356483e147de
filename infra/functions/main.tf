# Some of an installation's functions. A module, because the instances of one resource cannot be put in order.
terraform {
  required_version = ">= 1.9"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }
}

resource "google_cloudfunctions2_function" "this" {
  for_each = var.functions

  project  = var.common.project
  location = var.common.region
  name     = each.value.name
  labels   = var.common.labels

  build_config {
    runtime           = "go126"
    entry_point       = each.value.entry_point
    service_account   = var.common.build.account
    docker_repository = var.common.build.repository
    # Leaves out Cloud Storage's gRPC transport and gRPC's debug pages, which nearly double the program and slow its start.
    environment_variables = { GOFLAGS = "-tags=disable_grpc_modules,grpcnotrace" }

    source {
      storage_source {
        bucket = var.common.build.bucket
        object = var.common.build.object
      }
    }
  }

  service_config {
    service_account_email = each.value.account
    ingress_settings      = "ALLOW_INTERNAL_ONLY"
    # Longer than WatchGKE's window, and shorter than the ack deadline.
    timeout_seconds                  = 570
    available_cpu                    = "1"
    available_memory                 = "1Gi"
    max_instance_request_concurrency = 32
    max_instance_count               = var.common.max_instances

    environment_variables = merge(var.common.environment, {
      CHUTE_CONFIG = "/etc/chute/chute.yaml"
      # A small heap is otherwise collected several times during a cold start. The watcher's is large.
      GOGC       = each.key == "wake" ? "100" : "400"
      GOMEMLIMIT = "800MiB"
    })

    secret_volumes {
      mount_path = "/etc/chute"
      project_id = var.common.config.project_number
      secret     = var.common.config.secret

      versions {
        path    = "chute.yaml"
        version = var.common.config.version
      }
    }

    # The addresses of notifications. Each read gets the latest version.
    dynamic "secret_volumes" {
      for_each = each.value.secrets
      content {
        mount_path = "/etc/chute-secrets/${secret_volumes.key}"
        project_id = var.common.config.project_number
        secret     = secret_volumes.key

        versions {
          path    = "latest"
          version = "latest"
        }
      }
    }
  }
}
