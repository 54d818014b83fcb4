#!/bin/bash
# Makes Tower's locked bucket on AWS, and an IAM policy that can only put and get. Attach that to Tower's role or user.
# Nobody, not even the account's root user, can delete what is put there for 365 days.
# With a KMS key, the bucket encrypts with it and the policy may use it through S3. That needs jq.
# Usage: aws.sh REGION BUCKET [KMS_KEY_ARN]
set -euo pipefail
region=${1:?give a region} bucket=${2:?give a bucket name} kms_key=${3:-}

s3() { aws --region "$region" s3api "$1" --bucket "$bucket" "${@:2}"; }

if [ "$region" = us-east-1 ]; then
  # The one region that refuses to be named.
  s3 create-bucket --object-lock-enabled-for-bucket
else
  s3 create-bucket --object-lock-enabled-for-bucket --create-bucket-configuration "LocationConstraint=$region"
fi
s3 put-object-lock-configuration \
  --object-lock-configuration 'ObjectLockEnabled=Enabled,Rule={DefaultRetention={Mode=COMPLIANCE,Days=365}}'
s3 put-public-access-block --public-access-block-configuration \
  BlockPublicAcls=true,IgnorePublicAcls=true,BlockPublicPolicy=true,RestrictPublicBuckets=true
policy=$(sed "s/BUCKET/$bucket/" "$(dirname "$0")/key-policy.json")
if [ -n "$kms_key" ]; then
  s3 put-bucket-encryption --server-side-encryption-configuration "$(jq -n --arg key "$kms_key" \
    '{Rules: [{ApplyServerSideEncryptionByDefault: {SSEAlgorithm: "aws:kms", KMSMasterKeyID: $key}, BucketKeyEnabled: true}]}')"
  policy=$(jq --arg key "$kms_key" --arg s3 "s3.$region.amazonaws.com" '.Statement += [{Effect: "Allow",
    Action: ["kms:GenerateDataKey", "kms:Decrypt"], Resource: $key, Condition: {StringEquals: {"kms:ViaService": $s3}}}]' <<< "$policy")
fi
aws iam create-policy --policy-name "$bucket-put-and-get" --query Policy.Arn --output text --policy-document "$policy"
