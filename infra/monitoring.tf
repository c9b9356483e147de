locals {
  function_logs = "resource.type=\"cloud_run_revision\" AND resource.labels.service_name=(${join(" OR ", formatlist("\"%s\"", values(local.function_names)))})"

  # test/deployed holds these filters against the lines that the functions write.
  metrics = {
    transitions = { about = "Jobs that enter a state", filter = "jsonPayload.jobId:* AND jsonPayload.state:*", labels = ["state", "reason"] }
    sweeps      = { about = "Sweeps that finish without an error", filter = "jsonPayload.message=\"swept\"", labels = [] }
    owed        = { about = "Failures to publish a completion", filter = "jsonPayload.message=\"the completion event is still owed\"", labels = [] }
    setbacks    = { about = "Steps of jobs that fail and are tried again", filter = "jsonPayload.jobId:* AND jsonPayload.error:*", labels = ["message"] }
    errors      = { about = "Errors that the functions log", filter = "severity>=ERROR", labels = [] }
  }

  log_series = { for key, metric in google_logging_metric.this : key => "metric.type=\"logging.googleapis.com/user/${metric.name}\" AND resource.type=\"cloud_run_revision\"" }
  series = merge(local.log_series, {
    clean_ups    = "${local.log_series["setbacks"]} AND metric.labels.message=\"the clean-up is still owed\""
    dead_letters = format(local.subscription_series, "num_undelivered_messages", "\"${google_pubsub_subscription.dead_letters.name}\"")
    backlog_age  = format(local.subscription_series, "oldest_unacked_message_age", "one_of(${join(", ", [for topic in keys(local.pushed) : "\"${google_pubsub_topic.this[topic].name}\""])})")
  })
  subscription_series = "metric.type=\"pubsub.googleapis.com/subscription/%s\" AND resource.type=\"pubsub_subscription\" AND resource.labels.subscription_id=%s"

  # Each has a playbook in docs/operating.md, under its title.
  alerts = {
    dead_letters = {
      title = "Dead letters are waiting", aligner = "ALIGN_MAX", comparison = "COMPARISON_GT", threshold = 0, period = 60, duration = 60, without_data = "INACTIVE"
      first = "An upload or a request may have no job. Run `chute doctor`, mend the cause, then run `chute replay`."
    }
    sweeps = {
      title = "Sweep is silent", aligner = "ALIGN_SUM", comparison = "COMPARISON_LT", threshold = 1, period = 300, duration = 300, without_data = "ACTIVE"
      first = "Deadlines and retries are not being kept. Check the scheduler job `${local.function_names["sweep"]}` and that function's errors."
    }
    # A job that owes its event tries again at least every 11 minutes, so each period has a failure.
    owed = {
      title = "Completions stay owed", aligner = "ALIGN_SUM", comparison = "COMPARISON_GT", threshold = 0, period = 900, duration = 1200, without_data = "INACTIVE"
      first = "Jobs have ended, but their events cannot be published. Run `chute doctor`. Sweep sends them once the cause is mended."
    }
    # So does one that owes its clean-up. An hour leaves room for a cluster's upgrade.
    clean_ups = {
      title = "Clean-ups stay owed", aligner = "ALIGN_SUM", comparison = "COMPARISON_GT", threshold = 0, period = 900, duration = 3600, without_data = "INACTIVE"
      first = "Jobs have ended, but their backend does not confirm that they have stopped, so they may still run and hold their queue's capacity. Restore access to it, or run `chute abandon` if it is gone."
    }
  }

  charts = [
    { title = "Jobs entering each state", series = "transitions", aligner = "ALIGN_SUM", by = ["metric.label.state"] },
    { title = "Reasons", series = "transitions", aligner = "ALIGN_SUM", by = ["metric.label.reason"] },
    { title = "Age of the oldest unhandled message (s)", series = "backlog_age", aligner = "ALIGN_MAX", by = ["resource.label.subscription_id"] },
    { title = "Dead letters", series = "dead_letters", aligner = "ALIGN_MAX", by = ["resource.label.subscription_id"] },
    { title = "Errors", series = "errors", aligner = "ALIGN_SUM", by = ["resource.label.service_name"] },
    { title = "Sweeps", series = "sweeps", aligner = "ALIGN_SUM", by = ["resource.label.service_name"] },
    { title = "Completions owed", series = "owed", aligner = "ALIGN_SUM", by = ["resource.label.service_name"] },
    { title = "Steps that are tried again", series = "setbacks", aligner = "ALIGN_SUM", by = ["metric.label.message"] },
  ]
}

resource "google_logging_metric" "this" {
  for_each = local.metrics

  project          = var.project
  name             = "${local.installation}-${each.key}"
  description      = each.value.about
  filter           = "${local.function_logs} AND ${each.value.filter}"
  label_extractors = { for label in each.value.labels : label => "EXTRACT(jsonPayload.${label})" }

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"

    dynamic "labels" {
      for_each = each.value.labels
      content {
        key = labels.value
      }
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_monitoring_alert_policy" "this" {
  for_each = local.alerts

  project               = var.project
  display_name          = "Chute (${local.installation}): ${each.value.title}"
  combiner              = "OR"
  notification_channels = var.notification_channels
  user_labels           = local.labels

  conditions {
    display_name = each.value.title

    condition_threshold {
      filter                  = local.series[each.key]
      comparison              = each.value.comparison
      threshold_value         = each.value.threshold
      duration                = "${each.value.duration}s"
      evaluation_missing_data = "EVALUATION_MISSING_DATA_${each.value.without_data}"

      aggregations {
        alignment_period     = "${each.value.period}s"
        per_series_aligner   = each.value.aligner
        cross_series_reducer = "REDUCE_SUM"
      }
    }
  }

  documentation {
    mime_type = "text/markdown"
    content   = "${each.value.first}\n\nThe playbook is \"${each.value.title}\" in Chute's docs/operating.md."
  }

  # Sweep is silent until then, and Monitoring needs a while to learn of a new metric.
  depends_on = [google_cloud_scheduler_job.sweep]
}

resource "google_monitoring_dashboard" "this" {
  project = var.project
  dashboard_json = jsonencode({
    displayName = "Chute (${local.installation})"
    gridLayout = {
      columns = "2"
      widgets = [for chart in local.charts : {
        title = chart.title
        xyChart = { dataSets = [{
          plotType   = chart.aligner == "ALIGN_SUM" ? "STACKED_BAR" : "LINE"
          targetAxis = "Y1"
          timeSeriesQuery = { timeSeriesFilter = {
            filter      = local.series[chart.series]
            aggregation = { alignmentPeriod = "60s", perSeriesAligner = chart.aligner, crossSeriesReducer = "REDUCE_SUM", groupByFields = chart.by }
          } }
        }] }
      }]
    }
  })
}
