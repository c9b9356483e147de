variable "config_file" {
  description = "The path of chute.yaml."
  type        = string
}

variable "gke_cluster" {
  description = "The cluster whose targets' namespaces are to be prepared, as chute.yaml spells it."
  type        = string
  default     = null
}

variable "gke_create_namespaces" {
  description = "Whether to make those namespaces, rather than use ones that exist."
  type        = bool
  default     = true
}

# The rest go to the module as they are. ../variables.tf describes them.

variable "project" {
  type = string
}

variable "region" {
  type    = string
  default = "us-central1"
}

variable "source_archive" {
  type = string
}

variable "inbox" {
  type    = string
  default = null
}

variable "readable_buckets" {
  type    = set(string)
  default = []
}

variable "writable_buckets" {
  type    = set(string)
  default = []
}

variable "jobs_write_inbox" {
  type    = bool
  default = true
}

variable "access" {
  type = object({
    viewers    = optional(set(string), [])
    submitters = optional(set(string), [])
    operators  = optional(set(string), [])
  })
  default = {}
}

variable "queue_submitters" {
  type    = map(set(string))
  default = {}
}

variable "subscribers" {
  type = map(object({
    members = optional(set(string), [])
    filter  = optional(string)
    push    = optional(object({ endpoint = string, service_account = optional(string), unwrapped = optional(bool, false) }))
  }))
  default = {}
}

variable "notification_channels" {
  type    = list(string)
  default = []
}

variable "instance_templates" {
  type    = set(string)
  default = []
}

variable "max_instances" {
  type    = number
  default = 3
}

variable "deletion_protection" {
  type    = bool
  default = true
}
