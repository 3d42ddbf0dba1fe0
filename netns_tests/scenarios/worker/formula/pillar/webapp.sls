webapp:
  workers: 8
  secret: s3cret-for-{{ grains['id'] }}
  sites:
    shop: {port: 8001}
    blog: {port: 8002, aliases: [news, diary]}
