resource "google_pubsub_subscription" "subscriber" {
  for_each = var.subscribers

  project              = var.project
  name                 = "${google_pubsub_topic.this["completions"].name}-${each.key}"
  topic                = local.topic_name["completions"]
  labels               = local.labels
  filter               = each.value.filter
  ack_deadline_seconds = 60

  dynamic "push_config" {
    for_each = each.value.push[*]
    content {
      push_endpoint = push_config.value.endpoint

      dynamic "oidc_token" {
        for_each = push_config.value.service_account[*]
        content {
          service_account_email = oidc_token.value
        }
      }

      # With the attributes as headers, a push is a CloudEvent in HTTP's binary mode.
      dynamic "no_wrapper" {
        for_each = push_config.value.unwrapped ? [true] : []
        content {
          write_metadata = true
        }
      }
    }
  }

  dynamic "retry_policy" {
    for_each = each.value.push[*]
    content {
      minimum_backoff = "10s"
      maximum_backoff = "600s"
    }
  }

  expiration_policy {
    ttl = ""
  }

  depends_on = [google_service_account_iam_member.subscriber_tokens]
}

resource "google_service_account_iam_member" "subscriber_tokens" {
  for_each = toset(compact([for subscriber in values(var.subscribers) : try(subscriber.push.service_account, "")]))

  service_account_id = "projects/${try(regex("@(.+)\\.iam\\.", each.key)[0], var.project)}/serviceAccounts/${each.key}"
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = local.pubsub_agent

  depends_on = [google_workload_identity_service_agent.pubsub]
}

resource "google_pubsub_subscription_iam_binding" "subscriber" {
  for_each = var.subscribers

  project      = var.project
  subscription = google_pubsub_subscription.subscriber[each.key].name
  role         = "roles/pubsub.subscriber"
  members      = each.value.members
}
