# A restricted queue has a topic of its own, which pubsub.tf pushes to OnRequest.
locals {
  restricted_queues = try([for name, queue in local.config.queues : name if try(tobool(queue.restricted) == true, false)], [])
  queue_topics      = { for name in local.restricted_queues : name => "requests.${name}" }

  # Operators publish to each too, since `chute replay` sends a dead letter back to its own topic.
  queue_grants = merge([for name, topic in local.queue_topics : {
    for member in setunion(lookup(var.queue_submitters, name, []), var.access.operators) :
    "${member} ${topic}" => { member = member, topic = topic }
  }]...)
}

resource "google_pubsub_topic_iam_member" "queue" {
  for_each = local.queue_grants

  project = var.project
  topic   = google_pubsub_topic.this[each.value.topic].name
  role    = "roles/pubsub.publisher"
  member  = each.value.member

  # A topic without a subscription drops what it is sent.
  depends_on = [google_pubsub_subscription.push]
}
