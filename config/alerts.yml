# Alert rules for Prometheus. docs/operations.md says what to do about each.
groups:
  - name: lplserverd
    rules:
      - alert: LplDown
        expr: up{job="lplserverd"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The daemon does not answer scrapes.
      - alert: LplStuckStarting
        expr: lpl_starting == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The world has been loading for 5 minutes.
      - alert: LplStalled
        expr: rate(lpl_ticks_total[1m]) == 0 and lpl_paused == 0 unless on (job, instance) lpl_held == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The world is not paused, and no tick completes.
      - alert: LplRestarting
        expr: resets(lpl_ticks_total[15m]) >= 3
        labels: {severity: critical}
        annotations:
          summary: The daemon has started three times in 15 minutes.
      - alert: LplNotSaving
        expr: lpl_storage_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The store cannot be written.
      - alert: LplRetentionFailing
        expr: lpl_storage_retention_failing == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Old history cannot be erased from the store.
      - alert: LplSavingLags
        expr: lpl_storage_lag_ticks / lpl_tick_rate_hertz > 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A crash would lose over 5 seconds.
      - alert: LplShedding
        expr: lpl_shedding_level > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The daemon is overloaded, and refuses new players.
      - alert: LplBudgetHigh
        expr: rate(lpl_tick_duration_seconds_sum[5m]) > 0.75
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Ticks take over three quarters of the time.
      - alert: LplOverruns
        expr: rate(lpl_tick_overruns_total[5m]) / rate(lpl_ticks_total[5m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of ticks take longer than their period.
      - alert: LplTicksSkipped
        expr: rate(lpl_ticks_skipped_total[5m]) / lpl_tick_rate_hertz > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The world loses over 1% of its time.
      - alert: LplNearlyFull
        expr: lpl_sessions / ignoring(setting) lpl_limit{setting="net.max_sessions"} > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 90% of net.max_sessions are connected.
      - alert: LplQueuesOverflow
        expr: sum without(reason) (rate(lpl_packets_dropped_total{reason=~"receive_queue_full|send_failed"}[5m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: This host drops over 10 datagrams a second.
      - alert: LplPacketLoss
        expr: sum without(fate) (rate(lpl_sent_packet_fates_total{fate="lost"}[5m])) / sum without(fate) (rate(lpl_sent_packet_fates_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Clients miss over a tenth of what they are sent.
      - alert: LplReloadRefused
        expr: increase(lpl_reloads_total{result="refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A reload changed nothing, and a restart would likely fail.
      - alert: LplGpuFailed
        expr: lpl_gpu_faults_total > 0
        labels: {severity: warning}
        annotations:
          summary: The GPU has failed, and physics runs on the CPU until a restart.
