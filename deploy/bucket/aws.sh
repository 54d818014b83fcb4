#!/bin/bash
# Makes Tower's locked bucket on AWS, and an IAM policy that can only put and get. Attach that to Tower's role or user.
# Nobody, not even the account's root user, can delete what is put there for 365 days.
# Usage: aws.sh REGION BUCKET
set -euo pipefail
region=${1:?give a region} bucket=${2:?give a bucket name}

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
aws iam create-policy --policy-name "$bucket-put-and-get" --query Policy.Arn --output text \
  --policy-document "$(sed "s/BUCKET/$bucket/" "$(dirname "$0")/key-policy.json")"
