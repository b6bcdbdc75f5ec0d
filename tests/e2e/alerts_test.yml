# For promtool. Each alert must fire for the instance "sick", and not for "well", which is just short of it.
rule_files: [../../config/alerts.yml]
evaluation_interval: 30s
tests:
  - interval: 30s
    input_series:
      - {series: 'up{job="lplserverd", instance="well"}', values: 1x40}
      - {series: 'up{job="lplserverd", instance="sick"}', values: 0x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplDown
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: critical}
            exp_annotations:
              summary: The daemon does not answer scrapes.
  - interval: 30s
    input_series:
      - {series: 'lpl_ticks_total{job="lplserverd", instance="well"}', values: 500x40}
      - {series: 'lpl_ticks_total{job="lplserverd", instance="sick"}', values: 500x40}
      - {series: 'lpl_paused{job="lplserverd", instance="well"}', values: 1x40}
      - {series: 'lpl_paused{job="lplserverd", instance="sick"}', values: 0x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplStalled
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: critical}
            exp_annotations:
              summary: The world is not paused, and no tick completes.
  - interval: 30s
    input_series:
      - {series: 'lpl_ticks_total{job="lplserverd", instance="well"}', values: 9x24 1 9x14}
      - {series: 'lpl_ticks_total{job="lplserverd", instance="sick"}', values: 9x24 1 9 1 9 1 9x10}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplRestarting
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: critical}
            exp_annotations:
              summary: The daemon has started three times in 15 minutes.
  - interval: 30s
    input_series:
      - {series: 'lpl_storage_failing{job="lplserverd", instance="well"}', values: 0x40}
      - {series: 'lpl_storage_failing{job="lplserverd", instance="sick"}', values: 1x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplNotSaving
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: critical}
            exp_annotations:
              summary: The store cannot be written.
  - interval: 30s
    input_series:
      - {series: 'lpl_storage_retention_failing{job="lplserverd", instance="well"}', values: 0x40}
      - {series: 'lpl_storage_retention_failing{job="lplserverd", instance="sick"}', values: 1x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplRetentionFailing
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning}
            exp_annotations:
              summary: Old history cannot be erased from the store.
  - interval: 30s
    input_series:
      - {series: 'lpl_storage_lag_ticks{job="lplserverd", instance="well"}', values: 240x40}
      - {series: 'lpl_storage_lag_ticks{job="lplserverd", instance="sick"}', values: 360x40}
      - {series: 'lpl_tick_rate_hertz{job="lplserverd", instance="well"}', values: 60x40}
      - {series: 'lpl_tick_rate_hertz{job="lplserverd", instance="sick"}', values: 60x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplSavingLags
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning}
            exp_annotations:
              summary: A crash would lose over 5 seconds.
  - interval: 30s
    input_series:
      - {series: 'lpl_shedding_level{job="lplserverd", instance="well"}', values: 0x40}
      - {series: 'lpl_shedding_level{job="lplserverd", instance="sick"}', values: 1x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplShedding
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: critical}
            exp_annotations:
              summary: The daemon is overloaded, and refuses new players.
  - interval: 30s
    input_series:
      - {series: 'lpl_tick_duration_seconds_sum{job="lplserverd", instance="well"}', values: 0+21x40}
      - {series: 'lpl_tick_duration_seconds_sum{job="lplserverd", instance="sick"}', values: 0+24x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplBudgetHigh
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning}
            exp_annotations:
              summary: Ticks take over three quarters of the time.
  - interval: 30s
    input_series:
      - {series: 'lpl_tick_overruns_total{job="lplserverd", instance="well"}', values: 0+9x40}
      - {series: 'lpl_tick_overruns_total{job="lplserverd", instance="sick"}', values: 0+36x40}
      - {series: 'lpl_ticks_total{job="lplserverd", instance="well"}', values: 0+1800x40}
      - {series: 'lpl_ticks_total{job="lplserverd", instance="sick"}', values: 0+1800x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplOverruns
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning}
            exp_annotations:
              summary: Over 1% of ticks take longer than their period.
  - interval: 30s
    input_series:
      - {series: 'lpl_ticks_skipped_total{job="lplserverd", instance="well"}', values: 0+9x40}
      - {series: 'lpl_ticks_skipped_total{job="lplserverd", instance="sick"}', values: 0+36x40}
      - {series: 'lpl_tick_rate_hertz{job="lplserverd", instance="well"}', values: 60x40}
      - {series: 'lpl_tick_rate_hertz{job="lplserverd", instance="sick"}', values: 60x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplTicksSkipped
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning}
            exp_annotations:
              summary: The world loses over 1% of its time.
  - interval: 30s
    input_series:
      - {series: 'lpl_sessions{job="lplserverd", instance="well"}', values: 80x40}
      - {series: 'lpl_sessions{job="lplserverd", instance="sick"}', values: 95x40}
      - {series: 'lpl_limit{job="lplserverd", instance="well", setting="net.max_sessions"}', values: 100x40}
      - {series: 'lpl_limit{job="lplserverd", instance="sick", setting="net.max_sessions"}', values: 100x40}
      - {series: 'lpl_limit{job="lplserverd", instance="well", setting="world.max_entities"}', values: 10x40}
      - {series: 'lpl_limit{job="lplserverd", instance="sick", setting="world.max_entities"}', values: 10x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplNearlyFull
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning}
            exp_annotations:
              summary: Over 90% of net.max_sessions are connected.
  - interval: 30s
    input_series:
      - {series: 'lpl_packets_dropped_total{job="lplserverd", instance="well", reason="receive_queue_full"}', values: 0+30x40}
      - {series: 'lpl_packets_dropped_total{job="lplserverd", instance="sick", reason="receive_queue_full"}', values: 0+600x40}
      - {series: 'lpl_packets_dropped_total{job="lplserverd", instance="well", reason="malformed"}', values: 0+9000x40}
      - {series: 'lpl_packets_dropped_total{job="lplserverd", instance="sick", reason="malformed"}', values: 0x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplQueuesOverflow
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning}
            exp_annotations:
              summary: This host drops over 10 datagrams a second.
  - interval: 30s
    input_series:
      - {series: 'lpl_sent_packet_fates_total{job="lplserverd", instance="well", fate="lost"}', values: 0+5x40}
      - {series: 'lpl_sent_packet_fates_total{job="lplserverd", instance="sick", fate="lost"}', values: 0+20x40}
      - {series: 'lpl_sent_packet_fates_total{job="lplserverd", instance="well", fate="arrived"}', values: 0+100x40}
      - {series: 'lpl_sent_packet_fates_total{job="lplserverd", instance="sick", fate="arrived"}', values: 0+100x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplPacketLoss
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning}
            exp_annotations:
              summary: Clients miss over a tenth of what they are sent.
  - interval: 30s
    input_series:
      - {series: 'lpl_reloads_total{job="lplserverd", instance="well", result="refused"}', values: 1x40}
      - {series: 'lpl_reloads_total{job="lplserverd", instance="sick", result="refused"}', values: 0x30 1x9}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplReloadRefused
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning, result: refused}
            exp_annotations:
              summary: A reload changed nothing, and a restart would likely fail.
  - interval: 30s
    input_series:
      - {series: 'lpl_gpu_faults_total{job="lplserverd", instance="well"}', values: 0x40}
      - {series: 'lpl_gpu_faults_total{job="lplserverd", instance="sick"}', values: 1x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplGpuFailed
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: warning}
            exp_annotations:
              summary: The GPU has failed, and physics runs on the CPU until a restart.
  - interval: 30s
    input_series:
      - {series: 'lpl_starting{job="lplserverd", instance="well"}', values: 0x32 1x8}
      - {series: 'lpl_starting{job="lplserverd", instance="sick"}', values: 1x40}
    alert_rule_test:
      - eval_time: 19m
        alertname: LplStuckStarting
        exp_alerts:
          - exp_labels: {job: lplserverd, instance: sick, severity: critical}
            exp_annotations:
              summary: The world has been loading for 5 minutes.
