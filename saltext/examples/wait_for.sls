migrate:
  holdfast.job_started:
    - name: cmd.run
    - tgt: db01
    - arg: [myapp migrate]

announce:
  test.succeed_with_changes:
    - require: [migrate]
    - wait_for:
        - {event: myapp/up, minions: [db01]}
