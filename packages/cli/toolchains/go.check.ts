import { checkToolchain } from './suite.ts';

const RATES = 'example.test/rates';
const OLD = '_ "github.com/google/uuid"';

function source(imports: string[], tax: string | number): string {
  return `package shop\n\n${imports.map((each) => `import ${each}\n`).join('')}\nfunc Total(price int) int { return price + ${tax} }\n`;
}

checkToolchain({
  name: 'Go',
  programs: ['go', 'python3'],
  files: () => ({
    'go.mod': 'module example.test/shop\n\ngo 1.19\n\nrequire github.com/google/uuid v1.6.0\n',
    'shop_test.go': `package shop

import "testing"

func TestTotal(t *testing.T) {
	if got := Total(100); got != 120 {
		t.Fatalf("total is %d", got)
	}
}
`,
  }),
  source: 'shop.go',
  adding: (tax) => source([OLD], tax),
  usingRates: (name, old) => source([`"${RATES}"`, ...(old ? [OLD] : [])], `rates.${name.toUpperCase()}`),
  // A new major version would be another module.
  rates: {
    files: (major, name) => ({
      [`${RATES}@v1.${major}.0/go.mod`]: `module ${RATES}\n`,
      [`${RATES}@v1.${major}.0/rates.go`]: `package rates\n\nconst ${name.toUpperCase()} = 20\n`,
    }),
    publish: `at=$REGISTRY/${RATES}/@v version=v1.$MAJOR.0 && mkdir -p "$at"
      python3 -c 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], "w"); [z.write(f) for f in sys.argv[2:]]; z.close()' \\
        "$at/$version.zip" ${RATES}@$version/*
      cp ${RATES}@$version/go.mod "$at/$version.mod"
      echo '{"Version": "'$version'"}' >"$at/$version.info"
      echo $version >>"$at/list"`,
  },
  // With telemetry on, go leaves a process behind that writes to the home folder.
  install: (registry) => `go telemetry off || true
    go mod tidy
    go env -w GOPROXY=${registry} GONOSUMDB=example.test`,
  addRates: `go get ${RATES}@v1.1.0`,
  upgradeRates: `go get ${RATES}@v1.2.0`,
  dropOld: 'go mod edit -droprequire github.com/google/uuid',
  installClone: '',
  overTls: (url, certificate) => ({ GOPROXY: url, SSL_CERT_FILE: certificate }),
  manifest: 'go.mod',
  verifier: 'go test ./...',
});
