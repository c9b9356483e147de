package sim

import _ "github.com/chutejobs/chute/internal/backend/drivers" // Requests, configurations and records name them.
