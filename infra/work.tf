# The work bucket holds the agent, and what Chute and its jobs tell each other. docs/security.md says who may do what there.
locals {
  work = "${local.bucket_prefix}-work"

  # `make package` leaves the programs beside the archive. Without them, only the jobs that need no agent can run.
  agent_files   = { for arch in ["amd64", "arm64"] : arch => "${dirname(var.source_archive)}/chute-agent-linux-${arch}" }
  agent_objects = { for arch, file in local.agent_files : arch => "agent/${filesha256(file)}" if fileexists(file) }

  # The configuration's `retention`, such as 90d or 2w3d, rounded up to days.
  unit_seconds    = { w = 604800, d = 86400, h = 3600, m = 60, s = 1, ms = 0.001 }
  retention_parts = regexall("([0-9.]+)(ms|[wdhms])", try(coalesce(local.config.retention), "30d"))
  retention_days  = ceil(try(sum([for part in local.retention_parts : part[0] * local.unit_seconds[part[1]]]), 30 * 86400) / 86400)

  job_members = concat([local.member["workload"]], [for email in local.target_accounts : "serviceAccount:${email}"])

  # Nobody may replace or delete an object. Without folders, a grant is for the whole bucket.
  work_duties = [
    { members = concat(local.function_members, local.job_members), role = "objectViewer", folders = [] },
    { members = local.function_members, role = "objectCreator", folders = ["manifests/"] },
    { members = local.job_members, role = "objectCreator", folders = ["reports/", "results/"] },
    { members = tolist(local.submitters), role = "objectCreator", folders = ["code/", "tables/"] },
    # The values of Python functions.
    { members = tolist(local.submitters), role = "objectViewer", folders = ["results/"] },
    # This includes reports/logs/, the output of jobs in packs. Operators may read every other log too, and viewers none.
    { members = tolist(var.access.operators), role = "objectViewer", folders = ["reports/"] },
  ]
  work_grants = distinct(flatten([for duty in local.work_duties : [
    for member in duty.members : { member = member, role = "roles/storage.${duty.role}", folders = tolist(duty.folders) }
  ]]))
}

resource "google_storage_bucket" "work" {
  project                     = var.project
  name                        = local.work
  location                    = var.region
  labels                      = local.labels
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = !var.deletion_protection

  # A record lasts for the retention after its job's end. The other 60 days are for the job's wait and its run.
  lifecycle_rule {
    condition {
      age            = local.retention_days + 60
      matches_prefix = ["code/", "manifests/", "reports/", "results/", "tables/"]
    }
    action {
      type = "Delete"
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_storage_bucket_object" "agent" {
  for_each = local.agent_objects

  bucket       = google_storage_bucket.work.name
  name         = each.value
  source       = local.agent_files[each.key]
  content_type = "application/octet-stream"
  # A job keeps the agent that it was recorded with.
  deletion_policy = "ABANDON"
}

resource "google_storage_notification" "reports" {
  bucket             = google_storage_bucket.work.name
  topic              = local.topic_name["uploads"]
  event_types        = ["OBJECT_FINALIZE"]
  object_name_prefix = "reports/packs/"
  payload_format     = "JSON_API_V1"
  depends_on         = [google_pubsub_topic_iam_binding.uploads, google_pubsub_subscription.push]
}

resource "google_storage_bucket_iam_member" "work" {
  for_each = { for grant in local.work_grants : join(" ", concat([grant.member, grant.role], grant.folders)) => grant }

  bucket = google_storage_bucket.work.name
  role   = each.value.role
  member = each.value.member

  dynamic "condition" {
    for_each = length(each.value.folders) > 0 ? [each.value.folders] : []
    content {
      title = "Only ${join(" and ", condition.value)}"
      expression = join(" || ", [
        for folder in condition.value : "resource.name.startsWith(\"projects/_/buckets/${local.work}/objects/${folder}\")"
      ])
    }
  }
}
