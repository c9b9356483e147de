variable "project" {
  description = "The id of the Google Cloud project."
  type        = string

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{4,28}[a-z0-9]$", var.project))
    error_message = "The project must be given by its id, such as acme-prod, and not by its name or number."
  }
}

variable "region" {
  description = "The region of the functions, the database and the buckets."
  type        = string
  default     = "us-central1"
}

variable "config" {
  description = "The text of chute.yaml. It names the installation, and the buckets, secrets and clusters that need grants."
  type        = string

  validation {
    condition     = can(yamldecode(trimprefix(var.config, "\uFEFF")).targets[0].name)
    error_message = "The configuration must be YAML or JSON with at least one target. `chute check` says what is wrong with it."
  }

  validation {
    condition     = length(replace(base64encode(var.config), "=", "")) * 3 < (65536 + 1) * 4
    error_message = "The configuration is over 64 KiB, the most that Secret Manager holds."
  }
}

variable "source_archive" {
  description = "The path of the archive that `make package` builds. The agent's programs are taken from beside it."
  type        = string
}

variable "inbox" {
  description = "An existing bucket to use as the inbox. By default the module makes one."
  type        = string
  default     = null
}

variable "readable_buckets" {
  description = "Existing buckets that jobs may read, and that may hold a pipeline's sheet or files, besides those that rules watch."
  type        = set(string)
  default     = []
}

variable "writable_buckets" {
  description = "Existing buckets that jobs may read and write, besides the one for results."
  type        = set(string)
  default     = []
}

variable "jobs_write_inbox" {
  description = "Whether jobs may write to the inbox. A job file's relative outputs need it, and it lets a job submit others."
  type        = bool
  default     = true
}

variable "access" {
  description = "Who may use the installation, as IAM members such as group:lab@example.com. Operators are submitters too, and submitters are viewers."
  type = object({
    viewers    = optional(set(string), [])
    submitters = optional(set(string), [])
    operators  = optional(set(string), [])
  })
  default = {}

  validation {
    condition     = alltrue([for member in flatten(values(var.access)) : !contains(["allUsers", "allAuthenticatedUsers"], member)])
    error_message = "Access cannot be public: whoever can submit can run code in the project."
  }
}

variable "queue_submitters" {
  description = "The IAM members who may use each restricted queue, by its name. They are submitters too."
  type        = map(set(string))
  default     = {}

  validation {
    condition     = alltrue([for member in flatten(values(var.queue_submitters)) : !contains(["allUsers", "allAuthenticatedUsers"], member)])
    error_message = "A queue cannot be public: whoever can submit can run code in the project."
  }

  validation {
    condition     = length(setsubtract(keys(var.queue_submitters), local.restricted_queues)) == 0
    error_message = "Each queue named here needs `restricted: true` in chute.yaml, or any submitter could use it."
  }
}

variable "subscribers" {
  description = "Subscriptions to the completion events, by name. Each has the IAM members that may pull it, or an endpoint to push to."
  type = map(object({
    members = optional(set(string), [])
    filter  = optional(string)
    push    = optional(object({ endpoint = string, service_account = optional(string), unwrapped = optional(bool, false) }))
  }))
  default = {}

  validation {
    condition     = alltrue([for member in flatten(values(var.subscribers)[*].members) : !contains(["allUsers", "allAuthenticatedUsers"], member)])
    error_message = "A subscription cannot be public."
  }

  validation {
    condition     = alltrue([for subscriber in values(var.subscribers) : startswith(subscriber.push.endpoint, "https://") if subscriber.push != null])
    error_message = "Pub/Sub pushes only to an endpoint that starts with https://."
  }
}

variable "notification_channels" {
  description = "The Cloud Monitoring channels that alerts go to, as projects/P/notificationChannels/ID."
  type        = list(string)
  default     = []
}

variable "instance_templates" {
  description = "The names of the project's instance templates that requests may use as template://NAME."
  type        = set(string)
  default     = []
}

variable "max_instances" {
  description = "The most instances of each of the five functions. Each takes 1 vCPU of Cloud Run's quota for the region."
  type        = number
  # A small project has 20 vCPU. This leaves five for the new revisions of a roll-out.
  default = 3

  validation {
    condition     = var.max_instances == null ? true : var.max_instances >= 1 && floor(var.max_instances) == var.max_instances
    error_message = "max_instances must be a whole number, 1 or more. Google takes 0 for its own default, not for none."
  }
}

variable "deletion_protection" {
  description = "Whether to keep the database, and buckets that are not empty, from being destroyed."
  type        = bool
  default     = true
}
