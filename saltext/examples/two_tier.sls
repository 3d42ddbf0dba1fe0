# The database first. Then the web servers, two at a time, with the schema that it reported.
migrate:
  holdfast.job_started:
    - name: cmd.run
    - tgt: db01
    - arg: [myapp migrate]

database-up:
  holdfast.event_received:
    - name: myapp/up
    - job: migrate
    - result_from: data:ok
    - require: [migrate]

web:
  holdfast.rolled_out:
    - name: cmd.run
    - tgt: web*
    - arg: ['myapp deploy "$SCHEMA"']
    - env_from:
        SCHEMA: {wait: database-up, path: 'data:schema'}
    - batch: 2
    - up_event: {name: myapp/up, result_from: 'data:ok'}
    - up_check: {name: cmd.run, arg: [myapp health]}
    - max_failures: 0
    - timeout: 600
    - require: [database-up]
