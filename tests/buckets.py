"""Look into the bucket `corpus` of the fixture `s3`."""

PROFILE = {
    "profiles/s3.yml": "store: s3://corpus/my store\nexport: s3://{{ env_var('BUCKET', 'corpus') }}/out\n"
}


def keys(s3, prefix):
    return [entry["Key"] for entry in s3.list_objects_v2(Bucket="corpus", Prefix=prefix).get("Contents", [])]


def read(s3, key):
    return s3.get_object(Bucket="corpus", Key=key.removeprefix("s3://corpus/"))["Body"].read()
