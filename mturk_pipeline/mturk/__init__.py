"""The pipeline's side of the MTurk protocol: boto3 calls, Question and Answer XML."""
