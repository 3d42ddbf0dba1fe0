# One machine at a time. The next goes down when the last has booted and is healthy.
reboot:
  holdfast.rolled_out:
    - name: cmd.run
    - tgt: web*
    - arg: [myapp drain-and-reboot]
    - up_reboot: True
    - up_check: {name: cmd.run, arg: [myapp health]}
    - timeout: 900
    - offline: last
    - resume: {{ pillar.get('resume', False) }}
