locals {
  # Local mode enforces the same file, so a query that it does not serve fails a test.
  firestore = jsondecode(file("${path.module}/firestore.indexes.json"))
  database  = "${local.installation}-jobs"
  # A TTL policy takes ten minutes or more, and changes that meet one another get a 409 and are tried again.
  firestore_timeout = "90m"
}

resource "google_firestore_database" "jobs" {
  project                 = var.project
  name                    = local.database
  location_id             = var.region
  type                    = "FIRESTORE_NATIVE"
  delete_protection_state = var.deletion_protection ? "DELETE_PROTECTION_ENABLED" : "DELETE_PROTECTION_DISABLED"
  deletion_policy         = "DELETE"
  depends_on              = [google_project_service.api]
}

resource "google_firestore_index" "this" {
  for_each = {
    for index in local.firestore.indexes :
    "${index.collectionGroup}: ${join(", ", [for field in index.fields : "${field.fieldPath} ${try(field.order, field.arrayConfig)}"])}" => index
  }

  project     = var.project
  database    = google_firestore_database.jobs.name
  collection  = each.value.collectionGroup
  query_scope = each.value.queryScope

  dynamic "fields" {
    for_each = each.value.fields
    content {
      field_path   = fields.value.fieldPath
      order        = try(fields.value.order, null)
      array_config = try(fields.value.arrayConfig, null)
    }
  }

  timeouts {
    create = local.firestore_timeout
    delete = local.firestore_timeout
  }
}

resource "google_firestore_field" "this" {
  for_each = { for field in local.firestore.fieldOverrides : "${field.collectionGroup}.${field.fieldPath}" => field }

  project    = var.project
  database   = google_firestore_database.jobs.name
  collection = each.value.collectionGroup
  field      = each.value.fieldPath

  index_config {
    dynamic "indexes" {
      for_each = each.value.indexes
      content {
        query_scope  = indexes.value.queryScope
        order        = try(indexes.value.order, null)
        array_config = try(indexes.value.arrayConfig, null)
      }
    }
  }

  dynamic "ttl_config" {
    for_each = try(each.value.ttl, false) ? [true] : []
    content {}
  }

  timeouts {
    create = local.firestore_timeout
    update = local.firestore_timeout
    delete = local.firestore_timeout
  }
}
