# ordertimeout and a broker, beside the shop's own MySQL. See docs/deploy.md.
x-ordertimeout: &ordertimeout
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  extra_hosts: ["host.docker.internal:host-gateway"]

services:
  migrate:
    <<: *ordertimeout
    command: [migrate]
    environment:
      ORDERTIMEOUT_MYSQL_DSN: ${ORDERTIMEOUT_MYSQL_DSN:?the DSN of the shop database}

  ordertimeout:
    <<: *ordertimeout
    command: [run]
    environment:
      ORDERTIMEOUT_MYSQL_DSN: ${ORDERTIMEOUT_MYSQL_DSN:?the DSN of the shop database}
      ORDERTIMEOUT_AMQP_URL: amqp://ordertimeout:${RABBITMQ_PASSWORD:?letters and digits}@rabbitmq:5672/
      ORDERTIMEOUT_API_TOKEN: ${ORDERTIMEOUT_API_TOKEN:?a long random string}
      ORDERTIMEOUT_RECIPE: /etc/ordertimeout/recipe.toml
    volumes:
      - type: bind
        source: ${ORDERTIMEOUT_RECIPE:?the absolute path of the recipe}
        target: /etc/ordertimeout/recipe.toml
        read_only: true
    # With HTTP_PORT set but empty, each replica gets a free port.
    ports: ["127.0.0.1:${HTTP_PORT-8470}:8470"]
    depends_on:
      migrate:
        condition: service_completed_successfully
      rabbitmq:
        condition: service_started
    restart: unless-stopped
    # A drain takes up to 20 s.
    stop_grace_period: 30s

  rabbitmq:
    image: rabbitmq:4.2-management
    # The broker files its data under its host name.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: ordertimeout
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?letters and digits}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:15672:15672"]
    restart: unless-stopped

volumes:
  rabbitmq: {}
