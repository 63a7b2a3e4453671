<?xml version="1.0" encoding="UTF-8"?>
<!-- This project only resolves the class path of Kestra's engine. The version is given as -Dkestra.version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.rowferry</groupId>
  <artifactId>kestra-engine</artifactId>
  <version>0</version>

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

  <dependencies>
    <dependency><groupId>io.kestra</groupId><artifactId>core</artifactId><version>${kestra.version}</version></dependency>
    <dependency><groupId>io.kestra</groupId><artifactId>jdbc-h2</artifactId><version>${kestra.version}</version></dependency>
    <dependency><groupId>io.kestra</groupId><artifactId>storage-local</artifactId><version>${kestra.version}</version></dependency>
    <dependency><groupId>io.kestra</groupId><artifactId>script</artifactId><version>${kestra.version}</version></dependency>
    <dependency><groupId>io.kestra</groupId><artifactId>executor</artifactId><version>${kestra.version}</version></dependency>
    <dependency><groupId>io.kestra</groupId><artifactId>scheduler</artifactId><version>${kestra.version}</version></dependency>
    <dependency><groupId>io.kestra</groupId><artifactId>worker</artifactId><version>${kestra.version}</version></dependency>
    <dependency><groupId>io.kestra</groupId><artifactId>tests</artifactId><version>${kestra.version}</version></dependency>
    <dependency><groupId>org.projectlombok</groupId><artifactId>lombok</artifactId></dependency>
  </dependencies>
</project>
