# The names here are those of internal/gcp/settings.go. test/infra fails if the two disagree.
locals {
  config       = yamldecode(trimprefix(var.config, "\uFEFF"))
  installation = try(coalesce(local.config.installation), "chute")
  labels       = { chute-installation = local.installation }

  # A field that is left out, or left empty, drops out of each list.
  rule_buckets     = compact(try([for rule in local.config.rules : try(tostring(rule.bucket), "")], []))
  batch_secrets    = compact(try([for secret in values(local.config.secrets) : try(regex("^(.+)/versions/", secret.batch)[0], "")], []))
  target_accounts  = compact([for target in local.config.targets : try(target.batch.serviceAccount, "")])
  cluster_projects = compact([for target in local.config.targets : try(split("/", target.gke.cluster)[1], "")])
}

data "google_project" "this" {
  project_id = var.project
}

resource "google_project_service" "api" {
  for_each = toset(concat(length(local.cluster_projects) > 0 ? ["container"] : [], [
    "artifactregistry", "batch", "cloudbuild", "cloudfunctions", "cloudresourcemanager", "cloudscheduler", "compute",
    "firestore", "iam", "logging", "monitoring", "pubsub", "run", "secretmanager", "storage", "workloadidentity",
  ]))

  project = var.project
  service = "${each.key}.googleapis.com"
  # Another installation may need it.
  disable_on_destroy = false
}

# Accounts are named after a function's topic, or their own duty. Each suffix fits beside the longest installation name.
resource "google_service_account" "this" {
  for_each = merge({ for topic, function in local.functions : topic => "function ${function.entry_point}" }, {
    workload = "jobs"
    invoker  = "pushes and the scheduler"
    build    = "builds of the functions"
  })

  project      = var.project
  account_id   = "${local.installation}-${each.key}"
  display_name = "Chute (${local.installation}): ${each.value}"
  depends_on   = [google_project_service.api]
}

locals {
  # Spelled out, so that a plan shows who gets each grant.
  email        = { for key, account in google_service_account.this : key => "${account.account_id}@${var.project}.iam.gserviceaccount.com" }
  member       = { for key, email in local.email : key => "serviceAccount:${email}" }
  account_name = { for key, email in local.email : key => "projects/${var.project}/serviceAccounts/${email}" }

  function_members = [for topic in keys(local.functions) : local.member[topic]]
}
