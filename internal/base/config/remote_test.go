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

func TestRemoteMistakesQuoteNoSecret(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"CACHE", "https://me:sesame@host", "expected grpc://"},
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
