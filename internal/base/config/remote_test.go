package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRemoteSettings(t *testing.T) {
	_, dir := setUp(t, "remote_cache = 'grpcs://cache.example'\nremote_exec = 'grpc://[::1]:8980/'\nremote_platform = ['os=linux', 'image=a=b']\nremote_standby = 'off'", "")
	t.Setenv(headersVariable, "Authorization=Basic YQ==")
	got, err := Load(dir)
	want := defaultRemote()
	want.Cache, want.Exec = Address{"cache.example:443", true}, Address{"[::1]:8980", false}
	want.Headers, want.Platform = []Pair{{"authorization", "Basic YQ=="}}, []Pair{{"image", "a=b"}, {"os", "linux"}}
	want.Standby = 0
	if diff := cmp.Diff(want, got.Remote); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestStoreAddresses(t *testing.T) {
	for value, want := range map[string]string{
		"file:///mnt/a b#1/100%": "file:///mnt/a b#1/100%", "file://localhost/mnt/a%20b/": "file:///mnt/a b", "https://host/a%40b": "https://host/a@b",
		"s3://bucket/a/b?region=eu-west-1": "s3://bucket/a/b", "https://me:open%2Fsesame@host:8/a": "https://host:8/a",
	} {
		_, dir := setUp(t, "remote_cache = 'http://earlier:login@host'", "")
		t.Setenv(cacheVariable, value)
		got, err := Load(dir)
		if err != nil || got.Remote.CacheAddress() != want {
			t.Fatalf("%s is %s, %v", value, got.Remote.CacheAddress(), err)
		}
		var headers []Pair
		if strings.Contains(value, "@") {
			headers = []Pair{{"authorization", "Basic bWU6b3Blbi9zZXNhbWU="}}
		}
		if env := WithoutTokens([]string{cacheVariable + "=" + value}); !cmp.Equal(got.Remote.Headers, headers) || len(env)+len(headers) != 1 {
			t.Errorf("%s gives the headers %v, and steps %v", value, got.Remote.Headers, env)
		}
	}
}

func TestRemoteMistakesQuoteNoSecret(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"CACHE", "ftp://me:sesame@host", "expected file://"},
		{"EXEC", "https://me:sesame@host", "expected grpc://"},
		{"CACHE", "https://me:sesame/1@host", "well-formed"},
		{"CACHE", "https://me:12/sesame@host", "well-formed"},
		{"CACHE", "https://me:/sesame@host", "well-formed"},
		{"CACHE", "https://me@example.org:12/sesame@host", "well-formed"},
		{"CACHE", "https://open/sesame@host", "well-formed"},
		{"CACHE", "s3://me:/sesame@bucket", "well-formed"},
		{"CACHE", "https://host/?token=sesame", "remote_headers"},
		{"CACHE", "s3://me:sesame@bucket", "AWS variables"},
		{"CACHE", "s3://bucket?key=sesame", `not "key"`},
		{"CACHE", "file://sesame/cache", "whole path"},
		{"CACHE", "grpcs://me:sesame@host", "cannot hold credentials"},
		{"EXEC", "grpc://host/sesame", "remote_instance"},
		{"EXEC", "grpc://host:70000", "not a port"},
		{"HEADERS", "a=b,authorization: Bearer sesame==", "item 2 is not NAME=value"},
		{"KEY", "-----BEGIN PRIVATE KEY----- sesame", "path of a PEM file"},
		{"INSTANCE", "a/blobs", "reserves"},
		{"STANDBY", "on", "such as 30s or 2m, or off"},
	} {
		_, dir := setUp(t, "", "")
		t.Setenv("SAGGAR_REMOTE_"+c.name, c.value)
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: %v", c.value, err)
		}
	}
}

func TestAProjectCannotSetAnythingRemote(t *testing.T) {
	for _, known := range remoteSettings() {
		_, dir := setUp(t, "", known.name+" = 'on'")
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), "a project cannot set") {
			t.Errorf("%s: %v", known.name, err)
		}
	}
}
