# Where earlier releases kept these resources, so that an upgrade replaces none.

moved {
  from = google_cloudfunctions2_function.this["requests"]
  to   = module.first_function.google_cloudfunctions2_function.this["requests"]
}

moved {
  from = google_cloudfunctions2_function.this["uploads"]
  to   = module.other_functions.google_cloudfunctions2_function.this["uploads"]
}

moved {
  from = google_cloudfunctions2_function.this["batch"]
  to   = module.other_functions.google_cloudfunctions2_function.this["batch"]
}

moved {
  from = google_cloudfunctions2_function.this["wake"]
  to   = module.other_functions.google_cloudfunctions2_function.this["wake"]
}

moved {
  from = google_cloudfunctions2_function.this["sweep"]
  to   = module.other_functions.google_cloudfunctions2_function.this["sweep"]
}
