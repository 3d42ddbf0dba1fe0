workers: 2
log_level: warning
sites: {}
