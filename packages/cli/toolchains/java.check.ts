import { checkToolchain } from './suite.ts';

function source(tax: string | number, old = true): string {
  const uses = old ? 'import org.apiguardian.api.API;\n\n' : '';
  return `${uses}public class Shop {\n  public static int total(int price) { return price + ${tax}; }\n}\n`;
}

function coordinates(group: string, name: string, version: string): string {
  return `<groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version>`;
}

const RATES = coordinates('tax', 'rates', '1.0');

const TEST = {
  'src/test/java/ShopTest.java': `public class ShopTest {
  @org.junit.Test
  public void total() { org.junit.Assert.assertTrue("total is " + Shop.total(100), Shop.total(100) == 120); }
}
`,
};

const SHARED = {
  source: 'src/main/java/Shop.java',
  adding: source,
  usingRates: (name: string, old: boolean) => source(`tax.Rates.${name}()`, old),
  rates: {
    files: (major: number, name: string) => ({
      'Rates.java': `package tax;\npublic class Rates { public static int ${name}() { return 20; } }\n`,
      [`rates-${major}.0.pom`]: `<project><modelVersion>4.0.0</modelVersion>${coordinates('tax', 'rates', `${major}.0`)}</project>`,
    }),
    publish: `at=$REGISTRY/tax/rates/$MAJOR.0 && mkdir -p "$at"
      javac --release 11 -d . Rates.java && jar cf "$at/rates-$MAJOR.0.jar" tax && cp *.pom "$at"
      [ $MAJOR = 2 ] || keytool -importcert -noprompt -file "$CERTIFICATE" -keystore "$CERTIFICATE.p12" -storepass public`,
  },
  editsOffline: true,
  installClone: '',
  install: () => '',
  overTls(_: string, certificate: string) {
    const trust = `-Djavax.net.ssl.trustStore=${certificate}.p12 -Djavax.net.ssl.trustStorePassword=public`;
    return { MAVEN_OPTS: trust, GRADLE_OPTS: trust };
  },
};

checkToolchain({
  ...SHARED,
  name: 'Maven',
  programs: ['mvn', 'javac'],
  files: (registry) => ({
    ...TEST,
    '.gitignore': 'target\n',
    'pom.xml': `<project>
  <modelVersion>4.0.0</modelVersion>
  ${coordinates('shop', 'shop', '1.0')}
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <repositories><repository><id>tax</id><url>${registry}</url></repository></repositories>
  <dependencies>
    <dependency>${coordinates('junit', 'junit', '4.13.2')}<scope>test</scope></dependency>
    <dependency>${coordinates('org.apiguardian', 'apiguardian-api', '1.1.2')}</dependency>
  </dependencies>
</project>
`,
  }),
  addRates: `perl -pi -e 's|<dependencies>|$&<dependency>${RATES}</dependency>|' pom.xml`,
  upgradeRates: `perl -pi -e 's|(rates</artifactId><version>)1|\${1}2|' pom.xml`,
  dropOld: `perl -ni -e 'print unless /apiguardian/' pom.xml`,
  manifest: 'pom.xml',
  verifier: 'mvn -B -q test',
});

checkToolchain({
  ...SHARED,
  name: 'Gradle',
  programs: ['gradle', 'javac'],
  files: (registry) => ({
    ...TEST,
    '.gitignore': '.gradle\nbuild\n',
    'settings.gradle': "rootProject.name = 'shop'\n",
    'build.gradle': `plugins { id 'java' }
repositories {
  maven { url = '${registry}'; content { includeGroup 'tax' } }
  mavenCentral { content { excludeGroup 'tax' } }
}
dependencies { testImplementation 'junit:junit:4.13.2' }
dependencies { implementation 'org.apiguardian:apiguardian-api:1.1.2' }
test { testLogging.exceptionFormat = 'full' }
`,
  }),
  // A daemon that is told to stop writes to its log, daemon-PID.out.log, until it exits.
  settle: `gradle --stop
    for log in ~/.gradle/daemon/*/daemon-*.out.log; do
      pid=$(basename "$log" | tr -dc 0-9)
      while [ -n "$pid" ] && grep -qs . "/proc/$pid/cmdline"; do sleep 0.1; done
    done`,
  addRates: `echo "dependencies { implementation 'tax:rates:1.0' }" >>build.gradle`,
  upgradeRates: `perl -pi -e 's/rates:1/rates:2/' build.gradle`,
  dropOld: `perl -ni -e 'print unless /apiguardian/' build.gradle`,
  manifest: 'build.gradle',
  verifier: 'gradle test',
});
