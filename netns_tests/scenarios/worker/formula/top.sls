base:
  'role:web':
    - match: grain
    - webapp
