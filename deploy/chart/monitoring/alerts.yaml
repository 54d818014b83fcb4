# Prometheus rules for a gateway that is scraped as the job `tower`. The chart puts its own job and namespace there.
groups:
  - name: tower
    rules:
      - alert: TowerDown
        expr: absent(up{job="tower"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Tower gateway answers Prometheus.
          description: Nobody can start a session, and running shells exit after 2 minutes. Look at the gateway's pods.

      - alert: TowerClusterUnreachable
        expr: min by (target_cluster, tier) (tower_cluster_reachable{job="tower"}) == 0
        for: 5m
        labels: { severity: '{{ if eq $labels.tier "flight" }}critical{{ else }}warning{{ end }}' }
        annotations:
          summary: Tower cannot reach the cluster {{ $labels.target_cluster }}.
          description: No session can start there. Tower's Health page has the cause.

      # An API server that does not answer has the alert above.
      - alert: TowerCheckFailing
        expr: max by (area, check) (tower_health_level{job="tower", check!="API server"}) == 2
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'Tower''s doctor reports a failure in {{ $labels.area }}: {{ $labels.check }}.'
          description: Sessions cannot start, or a guard is missing. The Health page and `tower doctor` give the fix.

      - alert: TowerCheckWarning
        expr: max by (area, check) (tower_health_level{job="tower"}) == 1
        for: 30m
        labels: { severity: info }
        annotations:
          summary: 'Tower''s doctor warns of {{ $labels.area }}: {{ $labels.check }}.'
          description: Sessions work. The Health page and `tower doctor` give the fix.

      - alert: TowerChecksStale
        expr: up{job="tower"} == 1 unless on (instance) time() - tower_health_checked_timestamp_seconds{job="tower"} < 900
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The Tower gateway {{ $labels.instance }} reports no recent findings.
          description: Alerts on its checks and clusters cannot fire. Scrape its pod directly, and not through a proxy.

      - alert: TowerReviewsOverdue
        expr: max(tower_reviews_overdue{job="tower"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Overdue reviews in Tower: {{ $value }}.'
          description: Their reviewers have been reminded. They are in the queue on Tower's home page.

      - alert: TowerGlassBroken
        expr: sum(increase(tower_session_events_total{job="tower", kind="GlassBroken"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Someone broke the glass in Tower.
          description: A Flight session was opened without approval. Tower's History says by whom, and where.

      - alert: TowerSessionsFailing
        expr: sum by (tier, reason) (increase(tower_sessions_ended_total{job="tower", reason=~"FailedToStart|RecordingFailed"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A Tower session on {{ $labels.tier }} ended with {{ $labels.reason }}.
          description: The session's record gives the cause.

      - alert: TowerCleanupStuck
        expr: sum(increase(tower_finalise_retries_total{job="tower"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Tower keeps failing to clean up after a session, or to seal its recording.
          description: A debug shell or its grant may still be there. The session's record and the gateway's log say why.

      - alert: TowerServerErrors
        expr: sum(rate(tower_http_responses_total{job="tower", status=~"5.."}[5m])) / sum(rate(tower_http_responses_total{job="tower"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Tower answers {{ $value | humanizePercentage }} of requests with a server error.
          description: The Health page names a service that is down, and the gateway's log has the rest.
