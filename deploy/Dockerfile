# From the repository's root: docker build -f deploy/Dockerfile -t ordertimeout .
FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o ordertimeout ./consumer/cmd/ordertimeout

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /src/ordertimeout /usr/local/bin/ordertimeout
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENV ORDERTIMEOUT_HTTP_ADDR=:8470
EXPOSE 8470
ENTRYPOINT ["/usr/local/bin/ordertimeout"]
CMD ["run"]
