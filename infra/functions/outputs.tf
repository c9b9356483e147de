output "functions" {
  description = "The functions, by the topic that is pushed to each."
  value       = google_cloudfunctions2_function.this
}
