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
}

# A plan with no state fails if the keys of a for_each are known only after an apply.
run "an_empty_project_can_be_planned" {
  command = plan
  variables {
    config = file("tests/chute.yaml")
  }
  assert {
    condition     = contains(keys(google_project_service.api), "container")
    error_message = "A GKE target needs the GKE API."
  }
}

run "no_message_is_dropped" {
  assert {
    condition     = alltrue([for s in google_pubsub_subscription.push : s.expiration_policy[0].ttl == "" && s.dead_letter_policy[0].dead_letter_topic == google_pubsub_subscription.dead_letters.topic])
    error_message = "A push subscription must never expire, and must keep its dead letters."
  }
  assert {
    condition = toset([
      for grant in google_pubsub_subscription_iam_member.dead_letters : grant.subscription if grant.member == "serviceAccount:service-1234@gcp-sa-pubsub.iam.gserviceaccount.com"
    ]) == toset([for s in google_pubsub_subscription.push : s.name])
    error_message = "Pub/Sub must be able to take a dead letter from each subscription."
  }
  assert {
    condition     = google_pubsub_topic_iam_member.dead_letters.topic == "chute-dead-letters" && strcontains(google_pubsub_topic_iam_member.dead_letters.member, "@gcp-sa-pubsub.")
    error_message = "Pub/Sub must be able to publish a dead letter."
  }
  assert {
    condition     = alltrue([for key, s in google_pubsub_subscription.push : s.ack_deadline_seconds > local.deployed[key].service_config[0].timeout_seconds])
    error_message = "A push must wait for as long as its function may run."
  }
  assert {
    condition     = keys(google_storage_notification.uploads) == ["acme-prod-chute-inbox"]
    error_message = "The inbox must announce its uploads."
  }
}

run "existing_buckets_are_watched_and_not_made" {
  variables {
    config = file("tests/chute.yaml")
    inbox  = "acme-drop"
  }
  assert {
    condition     = keys(google_storage_notification.uploads) == ["acme-drop", "acme-photos"] && keys(google_storage_bucket.this) == ["results", "source"]
    error_message = "An existing bucket needs a notification and nothing else."
  }
}

run "a_clean_up_that_stays_owed_alerts" {
  command = plan
  assert {
    condition = alltrue([for condition in google_monitoring_alert_policy.this["clean_ups"].conditions[0].condition_threshold :
      strcontains(condition.filter, "user/${google_logging_metric.this["setbacks"].name}\"") && strcontains(condition.filter, "metric.labels.message=")
    ]) && google_logging_metric.this["setbacks"].label_extractors["message"] == "EXTRACT(jsonPayload.message)"
    error_message = "The alert must pick its line by a label that the metric has."
  }
  assert {
    condition     = google_monitoring_alert_policy.this["clean_ups"].conditions[0].condition_threshold[0].aggregations[0].alignment_period == "900s"
    error_message = "A period must be longer than the 11 minutes between two tries, or the alert never holds."
  }
}

run "empty_sections_are_no_error" {
  command = plan
  variables {
    config = "installation:\nrules:\nsecrets:\ntargets: [{name: batch, batch: {region: us-central1}}]"
  }
  assert {
    condition     = output.installation == "chute"
    error_message = "The default name is chute."
  }
}

run "a_configuration_needs_a_target" {
  command = plan
  variables {
    config = "installation: lab"
  }
  expect_failures = [var.config]
}

run "the_functions_fit_a_small_projects_quota_during_a_roll_out" {
  command = plan
  assert {
    condition     = sum([for f in local.deployed : (f.service_config[0].max_instance_count + 1) * f.service_config[0].available_cpu]) <= 20
    error_message = "A small project has 20 vCPU in a region."
  }
}

run "firestore_gets_an_hour_or_more" {
  command = plan
  assert {
    condition = alltrue([
      for limit in concat(
        [for index in google_firestore_index.this : index.timeouts.create],
        [for field in google_firestore_field.this : field.timeouts.create],
        [for field in google_firestore_field.this : field.timeouts.update],
      ) : tonumber(trimsuffix(limit, "m")) >= 60
    ])
    error_message = "The provider's own 20 minutes are too few for several TTL policies."
  }
}

run "max_instances_cannot_be_zero" {
  command = plan
  variables {
    max_instances = 0
  }
  expect_failures = [var.max_instances]
}

run "max_instances_cannot_be_negative" {
  command = plan
  variables {
    max_instances = -1
  }
  expect_failures = [var.max_instances]
}

run "max_instances_cannot_be_a_fraction" {
  command = plan
  variables {
    max_instances = 2.5
  }
  expect_failures = [var.max_instances]
}

run "max_instances_can_be_left_to_google" {
  command = plan
  variables {
    max_instances = null
  }
}
