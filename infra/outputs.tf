output "installation" {
  description = "The installation's name."
  value       = local.installation
}

output "environment" {
  description = "The variables with which the command line finds the installation."
  value       = { CHUTE_PROJECT = var.project, CHUTE_INSTALLATION = local.installation, CHUTE_INBOX = local.inbox }
}

output "buckets" {
  description = "The inbox, the bucket for results, and the work bucket."
  value       = { inbox = local.inbox, results = local.results, work = local.work }
}

output "topics" {
  description = "The full names of the topics that clients use."
  value       = { for topic in concat(["requests", "completions"], values(local.queue_topics)) : topic => local.topic_name[topic] }
}

output "subscriptions" {
  description = "The full name of each subscriber's subscription."
  value       = { for key, subscription in google_pubsub_subscription.subscriber : key => "projects/${var.project}/subscriptions/${subscription.name}" }
}

output "database" {
  description = "The id of the Firestore database."
  value       = google_firestore_database.jobs.name
}

output "function_accounts" {
  description = "The e-mail address of each function's service account."
  value       = { for topic, function in local.functions : function.entry_point => local.email[topic] }
}

output "workload_account" {
  description = "The e-mail address of the service account that jobs run as."
  value       = local.email["workload"]
}
