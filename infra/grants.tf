# Who may do what, in one table; work.tf has that of the work bucket. docs/security.md gives the reasons.
locals {
  submitters = setunion(var.access.submitters, var.access.operators, values(var.queue_submitters)...)
  viewers    = setunion(var.access.viewers, local.submitters)

  # What a Batch machine needs to report, to log and to announce a change of state.
  machine_roles = ["roles/batch.agentReporter", "roles/logging.logWriter"]

  duties = [
    {
      # Any function may take any job through its next step, so all five need the same.
      # They read and list the jobs' buckets to check files, and to find a pipeline's items.
      members  = local.function_members
      project  = ["roles/batch.jobsEditor", "roles/logging.viewer"]
      database = ["roles/datastore.user"]
      topics   = ["completions", "dead-letters", "sweep", "wake"]
      buckets  = { "roles/storage.objectViewer" = local.job_buckets }
    },
    {
      members = [local.member["workload"]]
      project = concat(local.machine_roles, ["roles/artifactregistry.reader"])
      topics  = ["batch"]
      buckets = {
        "roles/storage.objectViewer" = setsubtract(local.job_buckets, local.writable_buckets)
        "roles/storage.objectUser"   = local.writable_buckets
      }
    },
    {
      members = [for email in local.target_accounts : "serviceAccount:${email}"]
      project = local.machine_roles
      topics  = ["batch"]
    },
    {
      members = [local.member["build"]]
      project = ["roles/logging.logWriter"]
    },
    {
      members  = local.viewers
      database = ["roles/datastore.viewer"]
      buckets  = { "roles/storage.objectViewer" = [local.results] }
    },
    {
      members = local.submitters
      topics  = ["requests"]
      buckets = { "roles/storage.objectUser" = [local.inbox] }
    },
    {
      # For doctor, pause, resume, replay and backfill. storage.tf lets operators publish uploads.
      members = var.access.operators
      project = ["roles/batch.jobsViewer", "roles/logging.viewer", "roles/pubsub.viewer"]
      topics  = ["batch", "sweep", "wake"]
      buckets = { "roles/storage.legacyBucketReader" = local.watched_buckets }
    },
  ]

  grants = flatten([for duty in local.duties : [for member in duty.members : [
    [for role in try(duty.project, []) : { kind = "project", member = member, role = role, on = var.project }],
    [for role in try(duty.database, []) : { kind = "database", member = member, role = role, on = local.database }],
    [for topic in try(duty.topics, []) : { kind = "topic", member = member, role = "roles/pubsub.publisher", on = topic }],
    [for role, buckets in try(duty.buckets, {}) : [for bucket in buckets : { kind = "bucket", member = member, role = role, on = bucket }]],
  ]]])

  grants_on = {
    for kind in ["project", "database", "topic", "bucket"] :
    kind => { for grant in distinct(local.grants) : "${grant.member} ${grant.role} ${grant.on}" => grant if grant.kind == kind }
  }
}

resource "google_project_iam_member" "this" {
  for_each = local.grants_on.project

  project = var.project
  role    = each.value.role
  member  = each.value.member
}

# A database has no policy of its own. The condition keeps installations out of each other's.
resource "google_project_iam_member" "database" {
  for_each = local.grants_on.database

  project = var.project
  role    = each.value.role
  member  = each.value.member

  condition {
    title      = "Only ${local.database}"
    expression = "resource.name == \"projects/${var.project}/databases/${local.database}\""
  }
}

resource "google_pubsub_topic_iam_member" "publisher" {
  for_each = local.grants_on.topic

  project = var.project
  topic   = google_pubsub_topic.this[each.value.on].name
  role    = each.value.role
  member  = each.value.member
}

# Batch's guide asks this of whoever submits a job with notifications. It is on that one topic, which carries only hints.
resource "google_pubsub_topic_iam_member" "batch_notifications" {
  for_each = local.functions

  project = var.project
  topic   = google_pubsub_topic.this["batch"].name
  role    = "roles/pubsub.editor"
  member  = local.member[each.key]
}

# Batch's guide asks this of whoever submits a job from a template. On the project it would show every machine's metadata.
resource "google_compute_instance_template_iam_member" "this" {
  for_each = { for pair in setproduct(keys(local.functions), var.instance_templates) : join(" ", pair) => pair }

  project = var.project
  name    = each.value[1]
  role    = "roles/compute.viewer"
  member  = local.member[each.value[0]]
}

resource "google_storage_bucket_iam_member" "this" {
  for_each = local.grants_on.bucket

  bucket     = each.value.on
  role       = each.value.role
  member     = each.value.member
  depends_on = [google_storage_bucket.this]
}

resource "google_secret_manager_secret_iam_member" "config" {
  for_each = local.functions

  project   = var.project
  secret_id = google_secret_manager_secret.config.secret_id
  role      = "roles/secretmanager.secretAccessor"
  member    = local.member[each.key]
}

# The machine reads a job's secrets. No function can.
resource "google_secret_manager_secret_iam_member" "workload" {
  for_each = toset(local.batch_secrets)

  project   = split("/", each.key)[1]
  secret_id = split("/", each.key)[3]
  role      = "roles/secretmanager.secretAccessor"
  member    = local.member["workload"]
}

resource "google_service_account_iam_member" "run_as" {
  for_each = { for pair in setproduct(keys(local.functions), setunion([local.email["workload"]], local.target_accounts)) : join(" ", pair) => pair }

  service_account_id = "projects/${try(regex("@(.+)\\.iam\\.", each.value[1])[0], var.project)}/serviceAccounts/${each.value[1]}"
  role               = "roles/iam.serviceAccountUser"
  member             = local.member[each.value[0]]
}

# This finds a cluster and connects to it. What a function may do there is up to the cluster's RBAC.
resource "google_project_iam_member" "clusters" {
  for_each = { for pair in setproduct(keys(local.functions), toset(local.cluster_projects)) : join(" ", pair) => pair }

  project = each.value[1]
  role    = "roles/container.clusterViewer"
  member  = local.member[each.value[0]]
}

resource "google_artifact_registry_repository_iam_member" "build" {
  project    = var.project
  location   = var.region
  repository = google_artifact_registry_repository.functions.repository_id
  role       = "roles/artifactregistry.writer"
  member     = local.member["build"]
}

# Cloud Functions copies the archive to buckets of its own, which do not exist before the first build.
resource "google_project_iam_member" "build_source" {
  project = var.project
  role    = "roles/storage.objectViewer"
  member  = local.member["build"]

  condition {
    title = "Only the sources of functions"
    expression = join(" || ", [
      for prefix in ["gcf-v2-sources-", "gcf-v2-uploads-", "run-sources-", "${google_storage_bucket.this["source"].name}/"] :
      "resource.name.startsWith(\"projects/_/buckets/${prefix}\")"
    ])
  }
}

resource "google_pubsub_subscription_iam_member" "replay" {
  for_each = var.access.operators

  project      = var.project
  subscription = google_pubsub_subscription.dead_letters.name
  role         = "roles/pubsub.subscriber"
  member       = each.key
}
