locals {
  topic_name   = { for key, topic in google_pubsub_topic.this : key => "projects/${var.project}/topics/${topic.name}" }
  pubsub_agent = "serviceAccount:service-${data.google_project.this.number}@gcp-sa-pubsub.iam.gserviceaccount.com"

  # Each topic that is pushed, with the key of the function that takes it.
  pushed = merge({ for topic in keys(local.functions) : topic => topic }, { for topic in values(local.queue_topics) : topic => "requests" })
}

# Google makes a service agent on first use, and refuses a grant to one that does not exist yet.
resource "google_workload_identity_service_agent" "pubsub" {
  parent     = "projects/${data.google_project.this.number}/locations/global/serviceProducers/pubsub.googleapis.com"
  depends_on = [google_project_service.api]
}

resource "google_pubsub_topic" "this" {
  for_each = setunion(keys(local.pushed), ["completions", "dead-letters"])

  project    = var.project
  name       = "${local.installation}-${each.key}"
  labels     = local.labels
  depends_on = [google_project_service.api]
}

resource "google_pubsub_subscription" "push" {
  for_each = local.pushed

  project = var.project
  name    = google_pubsub_topic.this[each.key].name
  topic   = local.topic_name[each.key]
  labels  = local.labels
  # This is the push's time-out too, and the most that Pub/Sub allows.
  ack_deadline_seconds = 600

  push_config {
    push_endpoint = local.deployed[each.value].service_config[0].uri
    oidc_token {
      service_account_email = local.email["invoker"]
    }
  }

  retry_policy {
    minimum_backoff = "10s"
    maximum_backoff = "600s"
  }

  dead_letter_policy {
    dead_letter_topic     = local.topic_name["dead-letters"]
    max_delivery_attempts = 20
  }

  expiration_policy {
    ttl = ""
  }

  depends_on = [google_cloud_run_service_iam_binding.invoker, google_pubsub_subscription.dead_letters]
}

resource "google_pubsub_subscription" "dead_letters" {
  project                    = var.project
  name                       = google_pubsub_topic.this["dead-letters"].name
  topic                      = local.topic_name["dead-letters"]
  labels                     = local.labels
  ack_deadline_seconds       = 60
  message_retention_duration = "${31 * 24 * 3600}s"

  expiration_policy {
    ttl = ""
  }
}

# Without these two, Pub/Sub neither counts attempts nor forwards a dead letter.
resource "google_pubsub_topic_iam_member" "dead_letters" {
  project = var.project
  topic   = google_pubsub_topic.this["dead-letters"].name
  role    = "roles/pubsub.publisher"
  member  = local.pubsub_agent

  depends_on = [google_workload_identity_service_agent.pubsub]
}

resource "google_pubsub_subscription_iam_member" "dead_letters" {
  for_each = local.pushed

  project      = var.project
  subscription = google_pubsub_subscription.push[each.key].name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent

  depends_on = [google_workload_identity_service_agent.pubsub]
}

resource "google_service_account_iam_member" "push_tokens" {
  service_account_id = local.account_name["invoker"]
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = local.pubsub_agent

  depends_on = [google_workload_identity_service_agent.pubsub]
}
