# One image for the daemon and the marketplace. From the project's folder:
#   docker build --file deploy/Dockerfile --tag mturk-pipeline .
FROM python:3.12-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt '/source[postgres,xlsx,parquet]'

RUN useradd --create-home mturk
USER mturk
WORKDIR /home/mturk
ENTRYPOINT ["mturk-pipeline"]
