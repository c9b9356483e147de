# The root that `make deploy` applies. Put your own values in terraform.tfvars, beside this file.
terraform {
  required_version = ">= 1.9"

  backend "gcs" {}

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "~> 3.1"
    }
  }
}

provider "google" {
  project = var.project
  region  = var.region
}

module "chute" {
  source = "./.."

  project               = var.project
  region                = var.region
  config                = file(var.config_file)
  source_archive        = var.source_archive
  inbox                 = var.inbox
  readable_buckets      = var.readable_buckets
  writable_buckets      = var.writable_buckets
  jobs_write_inbox      = var.jobs_write_inbox
  access                = var.access
  queue_submitters      = var.queue_submitters
  subscribers           = var.subscribers
  notification_channels = var.notification_channels
  instance_templates    = var.instance_templates
  max_instances         = var.max_instances
  deletion_protection   = var.deletion_protection
}

output "chute" {
  description = "The module's outputs."
  value       = module.chute
}

output "inbox" {
  description = "The bucket whose job files are requests."
  value       = module.chute.buckets.inbox
}
