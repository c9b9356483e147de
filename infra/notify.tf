# The subscriptions are those of internal/control/notifications/subscriptions.go. test/infra fails if the two disagree.
locals {
  notify = {
    for entry in try([for entry in local.config.notify : entry], []) : entry.name => {
      # yamldecode reads a bare `on` as true, even in a key.
      on     = try(entry["on"], entry["true"])
      digest = try(entry.digest, null) != null
      secret = try(entry.urlSecret, null)
    }
  }
  notify_topic   = "projects/${var.project}/topics/${local.installation}-notify"
  notify_secrets = toset(compact([for entry in values(local.notify) : entry.secret]))
  notify_states  = setsubtract(flatten([for entry in values(local.notify) : entry.on]), ["budget"])

  # A filter cannot change, and replacing a subscription loses its messages. So each is one fixed comparison.
  notify_subscriptions = merge(
    { for state in local.notify_states : "ended-${state}" => {
      topic = local.topic_name["completions"], filter = "attributes.state = \"${title(state)}\"", pushed = true, dead_letters = false
    } },
    { for name, entry in local.notify : "notify-${name}" => {
      topic = local.notify_topic, filter = "attributes.notify = \"${name}\"", pushed = true, dead_letters = true
    } },
    { for name, entry in local.notify : "digest-${name}" => {
      topic = local.notify_topic, filter = "attributes.digest = \"${name}\"", pushed = false, dead_letters = false
    } if entry.digest },
  )
}

resource "google_pubsub_topic" "notify" {
  for_each = toset(length(local.notify) > 0 ? ["notify"] : [])

  project    = var.project
  name       = "${local.installation}-${each.key}"
  labels     = local.labels
  depends_on = [google_project_service.api]
}

resource "google_pubsub_subscription" "notify" {
  for_each = local.notify_subscriptions

  project              = var.project
  name                 = "${local.installation}-${each.key}"
  topic                = each.value.topic
  labels               = local.labels
  filter               = each.value.filter
  ack_deadline_seconds = 60

  dynamic "push_config" {
    for_each = each.value.pushed ? [true] : []
    content {
      push_endpoint = local.deployed["sweep"].service_config[0].uri
      oidc_token {
        service_account_email = local.email["invoker"]
      }
    }
  }

  # A digest's events are put back for the next Sweep, and need no pause.
  dynamic "retry_policy" {
    for_each = each.value.pushed ? [true] : []
    content {
      minimum_backoff = "10s"
      maximum_backoff = "600s"
    }
  }

  dynamic "dead_letter_policy" {
    for_each = each.value.dead_letters ? [true] : []
    content {
      dead_letter_topic = local.topic_name["dead-letters"]
      # More than the functions get, since a push that finds its entry busy counts too.
      max_delivery_attempts = 50
    }
  }

  expiration_policy {
    ttl = ""
  }

  depends_on = [google_pubsub_topic.notify, google_cloud_run_service_iam_binding.invoker, google_pubsub_subscription.dead_letters]
}

# Pub/Sub's agent forwards dead letters, and Sweep pulls the events of a digest.
resource "google_pubsub_subscription_iam_member" "notify" {
  for_each = { for id, subscription in local.notify_subscriptions : id => subscription if subscription.dead_letters || !subscription.pushed }

  project      = var.project
  subscription = google_pubsub_subscription.notify[each.key].name
  role         = "roles/pubsub.subscriber"
  member       = each.value.pushed ? local.pubsub_agent : local.member["sweep"]

  depends_on = [google_workload_identity_service_agent.pubsub]
}

# Operators publish when they replay.
resource "google_pubsub_topic_iam_member" "notify" {
  for_each = toset([for member in setunion([local.member["sweep"]], var.access.operators) : member if length(local.notify) > 0])

  project = var.project
  topic   = google_pubsub_topic.notify["notify"].name
  role    = "roles/pubsub.publisher"
  member  = each.key
}

resource "google_secret_manager_secret_iam_member" "notify" {
  for_each = local.notify_secrets

  project    = var.project
  secret_id  = each.key
  role       = "roles/secretmanager.secretAccessor"
  member     = local.member["sweep"]
  depends_on = [google_project_service.api]
}
