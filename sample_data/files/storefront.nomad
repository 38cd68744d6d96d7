# The web shop of Larkspur Market, a synthetic company.
job "storefront" {
  datacenters = ["*"]

  group "storefront" {
    count = 24

    scaling {
      min = 8  # never fewer than two in each zone
      max = 80

      policy {
        cooldown            = "10m"
        evaluation_interval = "30s"

        check "requests" {
          source = "prometheus"
          query  = "avg(rate(http_requests_total{job=\"storefront\"}[1m]))"

          strategy "target-value" {
            target       = 55 # an instance is fine up to 100 requests a second
            threshold    = 0.1
            max_scale_up = 2 # spare the database a rush of connections
          }
        }
      }
    }

    task "server" {
      driver = "docker"

      config {
        image = "registry.example/storefront:41"
      }

      resources {
        cores  = 2
        memory = 4096
      }
    }
  }
}
