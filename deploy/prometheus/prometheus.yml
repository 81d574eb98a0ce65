# Scrapes the edge-web of each line. docs/monitoring.md describes the metrics.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: limeline
    # A line on another box has a login. Give it a token (edge-web --make-token), and the same file here.
    # authorization:
    #   credentials_file: limeline.token
    # With web.tls_certificate_file set:
    # scheme: https
    # tls_config:
    #   ca_file: limeline.crt
    static_configs:
      - targets: ["127.0.0.1:8080"]
        labels:
          line: line-1
