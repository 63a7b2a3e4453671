<?xml version="1.0" encoding="UTF-8"?>
<!-- Build this with `npm run build:kestra`, which first writes the task classes and then passes the version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.rowferry</groupId>
  <artifactId>rowferry-kestra</artifactId>
  <version>${revision}</version>

  <properties>
    <!-- The oldest Kestra that the JAR is for, and the Java that it runs on. -->
    <kestra.version>1.3.31</kestra.version>
    <maven.compiler.release>21</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2000-01-01T00:00:00Z</project.build.outputTimestamp>
    <products>${project.basedir}/../../../build</products>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.kestra</groupId>
        <artifactId>platform</artifactId>
        <version>${kestra.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <!-- Kestra supplies all of these, so the JAR holds no library. -->
  <dependencies>
    <dependency>
      <groupId>io.kestra</groupId>
      <artifactId>core</artifactId>
      <version>${kestra.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.kestra</groupId>
      <artifactId>script</artifactId>
      <version>${kestra.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${products}/kestra</directory>
    <finalName>rowferry-kestra</finalName>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>${project.build.directory}/generated/resources</directory>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <compileSourceRoots>
            <root>${project.build.sourceDirectory}</root>
            <root>${project.build.directory}/generated/java</root>
          </compileSourceRoots>
          <proc>none</proc>
          <compilerArgs>
            <arg>-Xlint:all</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.1</version>
        <configuration>
          <outputDirectory>${products}</outputDirectory>
          <archive>
            <addMavenDescriptor>false</addMavenDescriptor>
            <manifestEntries>
              <X-Kestra-Name>rowferry</X-Kestra-Name>
              <X-Kestra-Title>rowferry</X-Kestra-Title>
              <X-Kestra-Group>io.rowferry</X-Kestra-Group>
              <X-Kestra-Description>Moves tables between databases and files: exact, and all or nothing.</X-Kestra-Description>
              <X-Kestra-License>MIT</X-Kestra-License>
              <X-Kestra-Version>${project.version}</X-Kestra-Version>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
