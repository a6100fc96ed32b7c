# From the repository's root: docker build -f deploy/Dockerfile -t tenon .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --profile dist --locked

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/dist/tenon /usr/local/bin/tenon
ENV TENON_HOME=/home/nonroot/.tenon
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/tenon"]
CMD ["serve", "--http", "0.0.0.0:8080"]
