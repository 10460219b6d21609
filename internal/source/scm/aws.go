package scm

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	maxAWSConfigs       = 256
	defaultLoginTimeout = 30 * time.Second
)

var (
	awsRegion = regexp.MustCompile(`^[a-z0-9-]+$`)
	awsCode   = regexp.MustCompile(`^[A-Za-z.]{1,80}$`)
	// AWS answers these with 400 as often as with 403.
	awsDenial = regexp.MustCompile(`AccessDenied|UnrecognizedClient|Signature|ExpiredToken|InvalidClientTokenId|IdentityToken|NotAuthorized`)
)

// awsConfig returns a configuration whose credentials work, so that a failure to log in is not taken for one to list.
func (c *Client) awsConfig(ctx context.Context, region, role string) (aws.Config, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.options.Timeout, defaultLoginTimeout))
	defer cancel()
	key := [...]string{region, role}
	kept, _ := c.awsConfigs.Get(key)
	config, ok := kept.(aws.Config)
	if !ok {
		var err error
		if config, err = loadAWSConfig(ctx, region, role); err != nil {
			return aws.Config{}, err
		}
		c.awsConfigs.Add(key, config)
	}
	if _, err := config.Credentials.Retrieve(ctx); err != nil {
		return aws.Config{}, awsLoginFailure(err)
	}
	return config, nil
}

func loadAWSConfig(ctx context.Context, region, role string) (aws.Config, error) {
	config, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(region),
		awsconfig.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }))
	if err != nil {
		return aws.Config{}, sourceerr.Unauthorized("the controller's AWS configuration: %s", redact.Stable(err.Error()))
	}
	// The region becomes part of a host name.
	if !awsRegion.MatchString(config.Region) {
		return aws.Config{}, sourceerr.Invalid("region, or else the controller's AWS_REGION, must name an AWS region")
	}
	if role != "" {
		config.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(config), role))
	}
	return config, nil
}

func awsLoginFailure(err error) error {
	operation, ok := errors.AsType[*smithy.OperationError](err)
	if !ok || operation.ServiceID != sts.ServiceID {
		return sourceerr.Unauthorized("the controller has no AWS credentials")
	}
	if _, answered := errors.AsType[smithy.APIError](err); !answered {
		return sourceerr.Unavailable("cannot assume the role: AWS STS was not reached")
	}
	return during("assuming the role", awsFailure(err))
}

// awsFailure keeps only the code of an AWS error, since the rest holds a request id.
func awsFailure(err error) error {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	code, status := refusal.ErrorCode(), 0
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	if !awsCode.MatchString(code) {
		code = "UnknownError"
	}
	_, throttled := retry.DefaultThrottleErrorCodes[code]
	switch {
	case throttled, status == http.StatusTooManyRequests:
		return appsetstatus.Errorf(appsetstatus.ReasonRateLimited, "the rate limit is used up")
	case status == http.StatusUnauthorized, status == http.StatusForbidden, awsDenial.MatchString(code):
		return sourceerr.Unauthorized("HTTP %d %s", status, code)
	case code == "InvalidParameterException", code == "ValidationError":
		return sourceerr.Invalid("HTTP %d %s", status, code)
	default:
		return sourceerr.Unavailable("HTTP %d %s", status, code)
	}
}
