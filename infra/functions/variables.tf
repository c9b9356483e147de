variable "functions" {
  description = "The functions to make, by the topic that is pushed to each."
  type        = map(object({ name = string, entry_point = string, account = string, secrets = set(string) }))
}

variable "common" {
  description = "What all of an installation's functions have in common."
  type = object({
    project       = string
    region        = string
    labels        = map(string)
    max_instances = number
    environment   = map(string)
    build         = object({ account = string, repository = string, bucket = string, object = string })
    config        = object({ project_number = string, secret = string, version = string })
  })
}
