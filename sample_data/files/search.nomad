# The search service of Larkspur Market, a synthetic company.
job "search" {
  datacenters = ["*"]

  group "search" {
    count = 9

    scaling {
      min = 3
      max = 30

      policy {
        cooldown = "2m"

        check "cpu" {
          source = "prometheus"
          query  = "avg(nomad_client_allocs_cpu_total_percent{exported_job=\"search\"})"
          group  = "cpu"

          strategy "target-value" {
            target = 60
          }
        }

        check "surge" {
          source = "nomad-apm"
          query  = "avg_cpu-allocated"
          group  = "cpu"

          strategy "threshold" {
            lower_bound = 85
            delta       = 4
          }
        }
      }
    }

    task "server" {
      driver = "docker"

      config {
        image = "registry.example/search:17"
      }

      resources {
        cores  = 2
        memory = 8192
      }
    }
  }
}
