# The image worker of Larkspur Market, a synthetic company. One instance takes one batch.
scaling "thumbnailer" {
  enabled = true
  type    = "horizontal"
  min     = 0
  max     = 12

  policy {
    cooldown = "15m"

    check "backlog" {
      source = "prometheus"
      query  = "ceil(sum(thumbnails_waiting) / 500)"

      strategy "pass-through" {
        max_scale_down = 2
      }
    }

    target "nomad-target" {
      Namespace = "default"
      Job       = "thumbnailer"
      Group     = "thumbnailer"
    }
  }
}
