mock_provider "google" {
  mock_data "google_storage_project_service_account" {
    defaults = { member = "serviceAccount:service-1234@gs-project-accounts.iam.gserviceaccount.com" }
  }
}

variables {
  project        = "acme-prod"
  config         = "${file("tests/chute.yaml")}\nqueues: {web: {restricted: true}, ml: {restricted: true}, open: {restricted: false}, bare: null}"
  source_archive = "tests/package/functions.zip"
  access = {
    submitters = ["group:submitters@example.com"]
    operators  = ["group:operators@example.com"]
  }
  queue_submitters = { web = ["group:web@example.com"] }
}

run "only_members_and_operators_publish_to_a_queue" {
  command = plan
  assert {
    condition = toset([
      for grant in concat(values(google_pubsub_topic_iam_member.queue), values(google_pubsub_topic_iam_member.publisher)) :
      "${grant.member} ${grant.topic}" if startswith(grant.topic, "lab-requests.")
      ]) == toset([
      "group:web@example.com lab-requests.web", "group:operators@example.com lab-requests.web", "group:operators@example.com lab-requests.ml",
    ])
    error_message = "The publishers of the restricted queues have changed."
  }
  assert {
    condition     = contains([for grant in google_project_iam_member.database : grant.member], "group:web@example.com")
    error_message = "A queue's members could not read their jobs."
  }
}

run "a_queue_is_pushed_to_on_request_and_keeps_dead_letters" {
  command = plan
  assert {
    condition = alltrue([for topic in ["requests.web", "requests.ml"] : (
      google_pubsub_subscription.push[topic].name == "lab-${topic}" && local.pushed[topic] == "requests" &&
      google_pubsub_subscription.push[topic].topic == "projects/acme-prod/topics/lab-${topic}" &&
      endswith(google_pubsub_subscription.push[topic].dead_letter_policy[0].dead_letter_topic, "/lab-dead-letters") &&
      google_pubsub_subscription_iam_member.dead_letters[topic].subscription == "lab-${topic}"
    )])
    error_message = "A restricted queue's messages could be lost."
  }
}

run "members_of_an_open_queue_are_refused" {
  command = plan
  variables {
    queue_submitters = { open = ["group:web@example.com"] }
  }
  expect_failures = [var.queue_submitters]
}

run "a_public_queue_is_refused" {
  command = plan
  variables {
    queue_submitters = { web = ["allUsers"] }
  }
  expect_failures = [var.queue_submitters]
}
