# Four jobs run at once. One wait covers every web server.
{% for part in ['assets', 'search', 'reports'] %}
build-{{ part }}:
  holdfast.job_started:
    - name: cmd.run
    - tgt: db01
    - arg: [myapp build {{ part }}]
{% endfor %}

warm-caches:
  holdfast.job_started:
    - name: cmd.run
    - tgt: web*
    - arg: [myapp warm]

caches-warm:
  holdfast.event_received:
    - name: myapp/warm
    - job: warm-caches
    - require: [warm-caches]

{% for part in ['assets', 'search', 'reports'] %}
built-{{ part }}:
  holdfast.job_returned:
    - job: build-{{ part }}
    - require: [build-{{ part }}]
    - require_in: [announce]
{% endfor %}

announce:
  test.succeed_without_changes:
    - require: [caches-warm]
