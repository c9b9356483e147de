mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "1234" }
  }
  mock_data "google_storage_project_service_account" {
    defaults = { member = "serviceAccount:service-1234@gs-project-accounts.iam.gserviceaccount.com" }
  }
}

variables {
  project        = "acme-prod"
  config         = "targets: [{name: batch, batch: {region: us-central1}}]"
  source_archive = "tests/chute.yaml"
  access         = { submitters = ["group:submitters@example.com"], operators = ["group:operators@example.com"] }
}

run "without_entries_nothing_is_made" {
  command = plan
  assert {
    condition     = length(google_pubsub_topic.notify) + length(google_pubsub_subscription.notify) + length(google_pubsub_topic_iam_member.notify) == 0
    error_message = "An installation without notifications has their resources."
  }
}

run "only_sweep_reads_secrets_and_digests" {
  command = plan
  variables {
    config = <<-EOT
      targets: [{name: batch, batch: {region: us-central1}}]
      notify:
        - {name: ops, on: [failed, budget], url: "https://ops.example.com/hook"}
        - {name: chat, "on": [failed, rejected], urlSecret: chat-hook, digest: 5m}
    EOT
  }
  assert {
    condition     = keys(google_pubsub_subscription.notify) == ["digest-chat", "ended-failed", "ended-rejected", "notify-chat", "notify-ops"]
    error_message = "The subscriptions do not follow the entries."
  }
  assert {
    condition = { for id, grant in google_pubsub_subscription_iam_member.notify : id => regex(":([^@]+)@", grant.member)[0] } == {
      digest-chat = "chute-sweep", notify-chat = "service-1234", notify-ops = "service-1234"
    }
    error_message = "Sweep must pull the digests, and Pub/Sub must forward the dead letters."
  }
  assert {
    condition     = keys(google_pubsub_topic_iam_member.notify) == ["group:operators@example.com", local.member["sweep"]]
    error_message = "Only Sweep and the operators may publish notifications."
  }
  assert {
    condition     = [for grant in google_secret_manager_secret_iam_member.notify : "${grant.secret_id} ${grant.member}"] == ["chat-hook ${local.member["sweep"]}"]
    error_message = "Only Sweep may read an address."
  }
  assert {
    condition = [
      for topic, function in local.deployed : topic
      if contains(function.service_config[0].secret_volumes[*].mount_path, "/etc/chute-secrets/chat-hook")
    ] == ["sweep"]
    error_message = "The address must be mounted in Sweep alone."
  }
}

run "a_subscriber_pulls_or_is_pushed_to" {
  command = plan
  variables {
    subscribers = {
      billing = { members = ["group:billing@example.com"] }
      open    = { push = { endpoint = "https://open.example.com/" } }
      lims    = { push = { endpoint = "https://lims.example.com/", service_account = "pusher@acme-lims.iam.gserviceaccount.com", unwrapped = true } }
    }
  }
  assert {
    condition     = length(google_pubsub_subscription.subscriber["billing"].push_config) + length(google_pubsub_subscription.subscriber["billing"].retry_policy) == 0
    error_message = "A pull subscription has changed."
  }
  assert {
    condition = alltrue([for push in [google_pubsub_subscription.subscriber["lims"].push_config[0]] : alltrue([
      push.push_endpoint == "https://lims.example.com/",
      push.oidc_token[0].service_account_email == "pusher@acme-lims.iam.gserviceaccount.com",
      push.no_wrapper[0].write_metadata,
    ])])
    error_message = "The push is not as asked."
  }
  assert {
    condition     = length(google_pubsub_subscription.subscriber["open"].push_config[0].oidc_token) == 0 && length(google_pubsub_subscription.subscriber["open"].retry_policy) == 1
    error_message = "A push must pause between tries, and carry no token that was not asked for."
  }
  assert {
    condition     = keys(google_service_account_iam_member.subscriber_tokens) == ["pusher@acme-lims.iam.gserviceaccount.com"]
    error_message = "Pub/Sub must be able to sign as the subscriber's account."
  }
}

run "a_push_needs_https" {
  command = plan
  variables {
    subscribers = { plain = { push = { endpoint = "http://lims.example.com/" } } }
  }
  expect_failures = [var.subscribers]
}
